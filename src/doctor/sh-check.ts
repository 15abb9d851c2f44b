import { readFileSync } from 'node:fs';
import { EnvReader } from '../env/env.ts';
import { readEnvFile } from '../env/env-file.ts';
import type { Site } from '../manifest/site.ts';
import { type Diagnosis, fail, ok } from './check.ts';

/** `KEY=value`, where the value is single-quoted or has nothing that `sh` acts on. */
const SAME_TO_SH =
  /^[ \t]*(export[ \t]+)?\w+=('[^']*'|"[^"$`\\]*"|(?!~)[^\s"'$`\\;&|<>()]*)([ \t]+#.*|[ \t]*)$/;

/** If the API reads the env file with `sh`, it must get the same values as dispatch. This check never runs the file. */
export function checkShellReading({ envFile: { path }, environment }: Site, secrets: string[]): Diagnosis {
  const file = readEnvFile(path);
  if (file.problems[0]) return fail(`${path}: ${file.problems[0].message}`);
  const text = readFileSync(path, 'utf8');
  if (text.startsWith('\uFEFF') || text.includes('\r')) {
    return fail(
      `${path} has Windows line ends or a byte order mark, so an API that loads it with sh gets other values than dispatch`,
      'save it as UTF-8 with LF line ends and no byte order mark',
    );
  }
  const reader = new EnvReader(file, {});
  reader.all(environment);
  const differing = [...file.assignments]
    .filter(
      ([key, assignment]) =>
        (reader.keys.has(key) || secrets.includes(key)) && !SAME_TO_SH.test(assignment.text),
    )
    .map(([key, { line }]) => `${key} (line ${line})`);
  if (differing.length === 0) return ok(`sh reads ${path} as dispatch does`);
  return fail(
    `an API that loads ${path} with sh gets other values than dispatch for ${differing.join(', ')}`,
    "write KEY='value', with no blanks around the =",
  );
}
