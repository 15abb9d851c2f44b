/** How `install` and `uninstall` edit a crontab. Every other line keeps its bytes and its place. */

import { InputError } from '../../errors/expected.ts';
import { readEntries, replacedBy } from '../../import/entries.ts';
import type { Site } from '../../manifest/site.ts';
import { findBlock, refuseOtherProjectsBlock, renderBlock } from './block.ts';
import { type DuplicateLine, describeDuplicate, refuseDuplicates } from './duplicate-lines.ts';
import { type Line, lineOf } from './table.ts';

export interface Edit {
  lines: Line[];
  /** For the user to read. Of a line that dispatch did not write it shows only the schedule, as the rest may hold a token. */
  difference: string[];
}

/** `duplicates` are the lines that would run the manifest's jobs a second time. */
export function withBlock(
  before: Line[],
  site: Site,
  duplicates: DuplicateLine[],
  onDuplicates: 'refuse' | 'replace',
): Edit {
  refuseOtherProjectsBlock(before, site);
  if (onDuplicates === 'refuse') {
    refuseDuplicates(duplicates, 'Remove those lines, or add --replace to comment them out.');
  }
  const obstacles = duplicates
    .filter(({ obstacle }) => obstacle)
    .map(
      (duplicate) =>
        `The crontab's ${describeDuplicate(duplicate)}, and cannot be replaced: ${duplicate.obstacle}.`,
    );
  if (obstacles.length > 0) {
    throw new InputError(
      `${obstacles.join('\n')}\nNothing was installed. Split or remove each such line with \`crontab -e\`, or make the manifest do all that the line does.`,
    );
  }

  const block = findBlock(before, site);
  // If the manifest was renamed, the lines that its block replaced get the new name in their marker.
  const marker = replacedBy(site.name);
  const lines = before.map((line, index) => {
    const original = duplicates.some((duplicate) => duplicate.line === index + 1)
      ? line
      : unmarked(line, block?.name ?? site.name);
    return original ? { text: marker + original.text, bytes: lineOf(marker).bytes + original.bytes } : line;
  });
  const fresh = renderBlock(site);
  const old = lines.splice(block?.start ?? lines.length, block ? block.end - block.start : 0, ...fresh);
  const isCurrent =
    old.length === fresh.length && old.every(({ bytes }, index) => bytes === fresh[index]?.bytes);
  return {
    lines,
    difference: [
      ...duplicates.flatMap(({ schedule, jobs }) => [
        `- ${schedule} … ${jobs.join(', ')}`,
        `+ ${marker}${schedule} … ${jobs.join(', ')}`,
      ]),
      ...(isCurrent ? [] : [...signed('-', old), ...signed('+', fresh)]),
    ],
  };
}

export function withoutBlock(before: Line[], site: Site, replaced: 'keep' | 'restore'): Edit {
  refuseOtherProjectsBlock(before, site);
  const block = findBlock(before, site);
  const lines = [...before];
  const difference = block ? signed('-', lines.splice(block.start, block.end - block.start)) : [];
  for (const [index, line] of lines.entries()) {
    const original = replaced === 'restore' && unmarked(line, block?.name ?? site.name);
    if (!original) continue;
    lines[index] = original;
    difference.push(
      `+ ${readEntries([original.text]).entries[0]?.schedule} … (restored on line ${index + 1})`,
    );
  }
  return { lines, difference };
}

/** The line as it was before the block of this name replaced it, if it did. */
function unmarked({ text, bytes }: Line, name: string): Line | undefined {
  const marker = lineOf(replacedBy(name));
  if (!text.startsWith(marker.text)) return undefined;
  return { text: text.slice(marker.text.length), bytes: bytes.slice(marker.bytes.length) };
}

function signed(sign: string, lines: Line[]): string[] {
  return lines.map(({ text }) => `${sign} ${text}`);
}
