/** For `validate`: what would refuse the next tick on this host. It writes nothing, and asks no server. */
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { areOfTwoReleases, isSamePlace } from '../env/links.ts';
import { checkRuntimeDir } from '../env/runtime-dir.ts';
import { readServerUrl } from '../env/urls.ts';
import { ownUser } from '../env/user.ts';
import { codeOf, messageOf } from '../errors/cause.ts';
import { findBlock } from '../install/crontab/block.ts';
import { inspectAsCron } from '../install/crontab/system.ts';
import { readCrontab } from '../install/crontab/table.ts';
import { type Installation, isOfAnotherProject } from '../install/installation.ts';
import { findOwnUnit, UNIT_ENVIRONMENT } from '../install/systemd/unit.ts';
import type { Problem } from '../manifest/problem.ts';
import { type Inspection, inspect, type Settings } from '../manifest/settings.ts';
import type { Locations, Site } from '../manifest/site.ts';
import { openSqliteStore } from '../store/engine/sqlite-store.ts';
import { refuseMoved } from '../store/tables/meta.ts';

/** For a configuration that a preview has accepted. A tick needs more: its variables, files and store. */
export async function refusalsOfNextTick(locations: Locations, site: Site): Promise<Problem[]> {
  const { settings, problems } =
    (await inspectAsInstalled(locations, site)) ?? inspectAsStartedHere(locations, site);
  if (!settings) return problems;
  return [...missingTlsFiles(settings), ...(await refusalsOfStore(settings))];
}

/** Asks for the token and the URLs only on a host that ticks. A pull request's CI has no env file, and never ticks. */
function inspectAsStartedHere(locations: Locations, { envFile, runtimeDir }: Site): Inspection {
  const isHost = existsSync(envFile.path) || existsSync(join(runtimeDir, 'ticks.json'));
  return inspect(locations, isHost ? 'checks-calls' : 'preview');
}

/** With the variables, the files and the store that the line or the unit gives its ticks. */
async function inspectAsInstalled(locations: Locations, site: Site): Promise<Inspection | undefined> {
  const unit = findOwnUnit(site, ownUser());
  if (unit) return inspect(locationsOf(unit, locations, site), 'checks-calls', UNIT_ENVIRONMENT);
  // What is wrong with the crontab itself is for `doctor` to say.
  const table = await readCrontab(ownUser())
    .then((lines) => ({ lines, block: findBlock(lines, site) }))
    .catch(() => undefined);
  if (!table?.block || isOfAnotherProject(table.block, site)) return undefined;
  return inspectAsCron(locationsOf(table.block, locations, site), table.lines, 'checks-calls');
}

/** A flag wins over the installed paths. So does this release's own env file, which the line will read after the switch. */
function locationsOf({ paths, storeId }: Installation, flags: Locations, site: Site): Locations {
  if (!paths) return flags;
  const runtimeDir = flags.runtimeDir ?? paths.runtimeDir;
  return {
    ...flags,
    env: flags.env ?? (areOfTwoReleases(paths.env, site.envFile.path) ? undefined : paths.env),
    runtimeDir,
    storeId: isSamePlace(paths.runtimeDir, runtimeDir) ? storeId : undefined,
  };
}

function* missingTlsFiles({ env, site, fence }: Settings): Generator<Problem> {
  const urls = {
    DISPATCH_STORE_URL: env.storeUrl,
    'the fence URL': fence?.heldBy === 'dispatcher' ? env.fenceUrl : undefined,
  };
  for (const [key, url] of Object.entries(urls)) {
    for (const [name, path] of Object.entries(url ? readServerUrl(url).tls.files : {})) {
      if (!existsSync(path))
        yield {
          file: site.envFile.path,
          line: null,
          message: `${key}: the file of the TLS ${name} does not exist`,
        };
    }
  }
}

async function refusalsOfStore({ site, env }: Settings): Promise<Problem[]> {
  try {
    // Ticks may run as another user than `validate`, so any owner is accepted.
    checkRuntimeDir(site, statSync(site.runtimeDir, { throwIfNoEntry: false })?.uid);
    if (!env.storeUrl && (site.storeId || existsSync(site.runtimeDir))) {
      const { sql } = await openSqliteStore(site, 'read');
      await refuseMoved(sql).finally(sql.close);
    }
    return [];
  } catch (error) {
    return codeOf(error) === 'EACCES'
      ? []
      : [{ file: site.manifestPath, line: null, message: messageOf(error) }];
  }
}
