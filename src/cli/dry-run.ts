import { previewManual, previewTick } from '../tick/dry-run.ts';
import type { ManualRun } from '../tick/manual.ts';
import { parseInstant } from '../time/moment.ts';
import { type Flags, parseFlag } from './command.ts';
import { loadSettings, withRules } from './load.ts';
import { answer } from './output.ts';
import { recordLine } from './wording.ts';

export async function dryRun(
  flags: Flags,
  time: string | undefined,
  manual: ManualRun | undefined,
): Promise<void> {
  const settings = loadSettings(flags, 'preview');
  const at = parseFlag('--at', time, (text) => parseInstant(text, settings.site.timezone));
  const records = await withRules(settings, async (rules, sql, now) => {
    if (manual) return previewManual(sql, rules, manual, at ?? now);
    return previewTick(rules, at === undefined ? sql : undefined, at ?? now);
  });
  answer(flags, records, () => (records.length > 0 ? records.map(recordLine) : ['Nothing is due.']));
}
