/** The marked block that holds a manifest's crontab line. */
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Site } from '../config/site.ts';
import { ExpectedError, InputError } from '../errors/expected.ts';
import { shellCommand } from '../errors/quote.ts';
import { readEntries } from './entries.ts';
import { parseShell } from './shell.ts';
import { type Line, lineOf } from './table.ts';

export interface Block {
  name: string;
  /** The indexes of its first line and of the line after its last. */
  start: number;
  end: number;
  /** What its line says, if it has a live one. */
  paths: { node: string; binary: string; manifest: string; env: string; runtimeDir: string } | undefined;
}

/** Both `src/crontab` and `dist/cli` are two levels down. */
const PACKAGE = new URL('../../', import.meta.url);
const MAX_COMMAND_BYTES = 998;

export function renderBlock(site: Site): Line[] {
  const paths: Record<string, string> = {
    NODE: process.execPath,
    DISPATCH: fileURLToPath(new URL('bin/dispatch', PACKAGE)),
    MANIFEST: site.manifestPath,
    ENV_FILE: site.envFile.path,
    RUNTIME_DIR: site.runtimeDir,
  };
  const odd = Object.values(paths).find((path) => /[\\\p{Cc}]/u.test(path));
  if (odd)
    throw new InputError(`A crontab cannot hold a path with a backslash or a line break. Rename ${odd}.`);

  const template = readFileSync(new URL('ops/cron/development.crontab', PACKAGE), 'utf8');
  const line = (/^\*.*$/m.exec(template)?.[0] ?? '')
    .replace(/@([A-Z_]+)@/g, (_, name) => shellCommand([paths[name] ?? '']))
    // Cron ends the command at a %, even inside quotes.
    .replaceAll('%', '\\%');
  const size = Buffer.byteLength(line.replace(/^(\* ){5}/, ''));
  if (size > MAX_COMMAND_BYTES) {
    throw new InputError(
      `The command would take ${size} bytes, and cron allows ${MAX_COMMAND_BYTES}. Use shorter paths.`,
    );
  }
  return [`# BEGIN dispatch ${site.name}`, line, `# END dispatch ${site.name}`].map(lineOf);
}

/** The block that runs this manifest's file, since its name may have changed, or else the one of its name. */
export function findBlock(lines: Line[], site: Site): Block | undefined {
  const blocks = blocksOf(lines);
  const named = blocks.find(({ name }) => name === site.name);
  return blocks.find(({ paths }) => paths?.manifest === site.manifestPath) ?? named;
}

/** Two projects that both call their manifest dispatch.yaml must not take each other's block. */
export function refuseNamesake(lines: Line[], site: Site): void {
  const paths = blocksOf(lines).find(({ name }) => name === site.name)?.paths;
  if (!paths || paths.manifest === site.manifestPath || paths.runtimeDir === site.runtimeDir) return;
  if (existsSync(paths.manifest)) {
    throw new InputError(
      `The crontab's block "${site.name}" belongs to ${paths.manifest}. Give this manifest another \`name\`, or uninstall that one.`,
    );
  }
}

function blocksOf(lines: Line[]): Block[] {
  const markers = lines.flatMap(({ text }, index) => {
    const [, edge, name] = /^# (BEGIN|END) dispatch (\S+)\s*$/.exec(text) ?? [];
    return name ? [{ edge, name, index }] : [];
  });
  const blocks: Block[] = [];
  for (let [begin, end] = markers.splice(0, 2); begin; [begin, end] = markers.splice(0, 2)) {
    const { name, edge, index } = begin;
    if (
      edge !== 'BEGIN' ||
      end?.edge !== 'END' ||
      end.name !== name ||
      blocks.some((other) => other.name === name)
    ) {
      throw new ExpectedError(
        `Line ${index + 1} of the crontab is a dispatch marker that is unpaired or repeated. Mend it with \`crontab -e\`.`,
      );
    }
    blocks.push({ name, start: index, end: end.index + 1, paths: pathsOf(lines.slice(index, end.index)) });
  }
  return blocks;
}

function pathsOf(lines: Line[]): Block['paths'] {
  const entry = readEntries(lines.map(({ text }) => text)).entries.find(({ state }) => state === 'live');
  try {
    const commands = parseShell(entry?.command.replaceAll('\\%', '%') ?? '', new Map());
    const words = commands.find((command) => command.words.includes('--manifest'))?.words;
    if (!words) return undefined;
    const [node = '', binary = ''] = words;
    const flag = (name: string) => words[words.indexOf(name) + 1] ?? '';
    return {
      node,
      binary,
      manifest: flag('--manifest'),
      env: flag('--env'),
      runtimeDir: flag('--runtime-dir'),
    };
  } catch {
    // Someone has edited it into something else. `install` will write it anew.
    return undefined;
  }
}
