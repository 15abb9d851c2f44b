import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licence of every package that one of the bundled files comes from. */
export function noticesOf(files: string[]): string {
  const packages = new Set(
    files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  const notices = [...packages].sort().map((dir) => {
    const { name, version, license, author } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
    const texts = readdirSync(dir)
      .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
      .map((file) => readFileSync(join(dir, file), 'utf8').trim());
    const text =
      texts.join('\n\n') || `The package has no licence file. Its author: ${author?.name ?? author}`;
    return `## ${name} ${version} (${license})\n\n${text}\n`;
  });
  return ['This package bundles the following software.\n', ...notices].join('\n');
}
