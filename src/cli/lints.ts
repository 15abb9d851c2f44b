import { lintManifest } from '../manifest/lint.ts';
import type { Problem } from '../manifest/problem.ts';
import type { Inspection } from '../manifest/settings.ts';
import { lintAfter } from '../plan/lint-after.ts';
import { makeRules } from '../plan/rules.ts';
import { NO_CONTROLS } from '../record/controls.ts';

/** What `validate` and `install` both warn of. */
export function lintsOf({ settings, locate }: Inspection, now: number): Problem[] {
  if (!settings) return [];
  return [...lintManifest(settings, now), ...lintAfter(makeRules(settings, NO_CONTROLS, now), now)].map(
    locate,
  );
}
