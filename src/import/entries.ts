/** The lines of a crontab as cron reads them. */

export interface Entry {
  /** Counted from 1. */
  line: number;
  /** A `replaced` line was commented out by `install --replace`. */
  state: 'live' | 'commented' | 'replaced';
  schedule: string;
  command: string;
  /** Those that are set above it. */
  variables: ReadonlyMap<string, string>;
}

const VARIABLE = /^(\w+)\s*=\s*(.*)$/s;
/** cronie also takes a leading `-` for no log, `~` for a random time, and `-n` for no mail. */
const ENTRY = /^-?(@\w+|[\d*~]\S*(?:\s+\S+){4})\s+(?:-n\s+)?(.+)$/s;
const REPLACED = /^# replaced by dispatch \S+: /;

export function replacedBy(name: string): string {
  return `# replaced by dispatch ${name}: `;
}

/** `unreadable` has the numbers of the lines that are neither entry, variable nor comment. */
export function readEntries(lines: string[]): {
  entries: Entry[];
  unreadable: number[];
  variables: Map<string, string>;
} {
  const entries: Entry[] = [];
  const unreadable: number[] = [];
  let variables = new Map<string, string>();
  for (const [index, typed] of lines.entries()) {
    const text = typed.trim();
    const [, name, value = ''] = VARIABLE.exec(text) ?? [];
    if (name) {
      variables = new Map(variables).set(name, value.replace(/^(["'])(.*)\1$/, '$2'));
      continue;
    }
    const state = REPLACED.test(text) ? 'replaced' : text.startsWith('#') ? 'commented' : 'live';
    const [, schedule, command = ''] = ENTRY.exec(text.replace(REPLACED, '').replace(/^[#\s]+/, '')) ?? [];
    if (schedule)
      entries.push({ line: index + 1, state, schedule: schedule.replace(/\s+/g, ' '), command, variables });
    else if (state === 'live' && text !== '') unreadable.push(index + 1);
  }
  return { entries, unreadable, variables };
}
