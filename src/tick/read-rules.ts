import { asTicksWillSee } from '../hosts/identities.ts';
import type { Settings } from '../manifest/settings.ts';
import { makeRules, type Rules } from '../plan/rules.ts';
import type { Queries } from '../store/engine/sql.ts';
import { findUnnotedRestore } from '../store/mark.ts';
import { readControls } from '../store/tables/controls.ts';
import { readMeta } from '../store/tables/meta.ts';

export type RulesReader = (queries: Queries, settings: Settings, now: number) => Promise<Rules>;

/** The manifest's rules, under the store's controls, as the next tick will find them. Their jobs have the store's ids. */
export const readRules: RulesReader = async (queries, typed, now) => {
  const { settings, pauses } = await asTicksWillSee(queries, typed, now);
  const stored = await readControls(queries);
  const restore = (await findUnnotedRestore(queries, settings.site, now)) ?? stored.restore;
  return makeRules(settings, { ...stored, pauses: [...stored.pauses, ...pauses], restore }, now);
};

/** For whoever asks often: one small query, and the very same rules while nothing has changed. */
export function followRules(): RulesReader {
  let known: { settings: Settings; revision: string | undefined; since: number; rules: Rules } | undefined;
  return async (queries, settings, now) => {
    const revision = await readMeta(queries, 'revision');
    if (known?.settings === settings && known.revision === revision && known.since <= now) return known.rules;
    const rules = await readRules(queries, settings, now);
    known = { settings, revision, since: now, rules };
    return rules;
  };
}
