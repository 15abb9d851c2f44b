/** The store that `install` binds a schedule to. */
import { chownSync } from 'node:fs';
import { unsafeFolderOf } from '../env/state-home.ts';
import { ExpectedError } from '../errors/expected.ts';
import type { Account } from '../install/crontab/table.ts';
import type { Settings } from '../manifest/settings.ts';
import { sqlitePath } from '../store/engine/sqlite-store.ts';
import { answersTo, storeIdOf } from '../store/identity.ts';
import { withStore } from '../store/open.ts';
import type { Address, Progress } from '../store/store.ts';
import { SECOND } from '../time/duration.ts';

export interface Adoption {
  storeId: string | undefined;
  warnings: string[];
}

/** Short, since `install` may itself be running under `dispatch hold`. */
const LANE_WAIT = 5 * SECOND;

/** `before` is the id that was installed until now. To `read` is to create no store, for a dry run. */
export async function adoptStore(
  settings: Settings,
  owner: Account,
  before: string | undefined,
  access: 'read' | 'upgrade',
  onProgress: (progress: Progress) => void,
): Promise<Adoption> {
  const { site, env } = settings;
  const address = { site: { ...site, storeId: undefined }, env, owner };
  const risk = riskToStore(address);
  const warnings = risk ? [risk] : [];
  try {
    const opening = access === 'read' ? 'read' : 'control';
    const { storeId, isSame, isOlder } = await withStore(address, opening, async ({ sql, older }) => ({
      isOlder: older !== undefined,
      storeId: await storeIdOf(sql),
      isSame: before === undefined || (await answersTo(sql, before)),
    }));
    if (access !== 'read' && !env.storeUrl) chownSync(sqlitePath(site), owner.uid, -1);
    if (access === 'upgrade' && isOlder) {
      const obstacle = await upgradeStore({ ...address, settings, upgrade: { wait: LANE_WAIT, onProgress } });
      if (obstacle)
        warnings.push(`the store is of an older release, and the first tick will upgrade it. ${obstacle}`);
    }
    if (!isSame) {
      warnings.push(
        `the store that was installed (${before}) is not this one. Gone with it are its pauses, blackouts, ` +
          'policy overrides, runs, history and audit trail: set the controls again.',
      );
    }
    return { storeId, warnings };
  } catch (error) {
    if (!(error instanceof ExpectedError)) throw error;
    // A store that is down or damaged has not been replaced.
    const kept = before ? 'the line keeps the id that it had' : 'the line will accept any store';
    warnings.push(`the store could not be opened, so ${kept}; install again later. ${error.message}`);
    return { storeId: before, warnings };
  }
}

/** Gives what stood in the way, if anything did. */
async function upgradeStore(address: Address): Promise<string | undefined> {
  // The lock files and the copy would be root's, and the user's ticks could not open them.
  if (address.owner?.uid !== process.getuid?.()) return 'It belongs to another user.';
  try {
    return await withStore(address, 'upgrade', async () => undefined);
  } catch (error) {
    if (error instanceof ExpectedError) return error.message;
    throw error;
  }
}

/** What would delete the store, or leave it behind, where it lies. */
export function riskToStore({ site, env }: Address): string | undefined {
  const unsafe = env.storeUrl ? undefined : unsafeFolderOf(site.runtimeDir);
  if (!unsafe) return undefined;
  const fate =
    unsafe.kind === 'release' ? 'a deploy would leave it behind' : '`git clean -x` would delete it';
  const fix =
    'If `dispatch install` does not move it, put runtime_dir outside it, and move the directory there.';
  return `the store lies in the ${unsafe.kind} ${unsafe.folder}, so ${fate}. ${fix}`;
}
