/** Where a manifest's ticks come from: a unit, the crontab, or a `dispatch run` that something else keeps running. */
import { join } from 'node:path';
import { findBlock } from '../install/crontab/block.ts';
import { cronEnvironment, inspectAsCron } from '../install/crontab/system.ts';
import { type Account, type Line, NoCronError, readCrontab } from '../install/crontab/table.ts';
import { pathsFor } from '../install/installation.ts';
import { findOwnUnit, UNIT_ENVIRONMENT, type Unit } from '../install/systemd/unit.ts';
import { type Inspection, inspect } from '../manifest/settings.ts';
import type { Locations } from '../manifest/site.ts';
import { withStore } from '../store/open.ts';
import { type LastTick, lastTick } from '../store/tables/ticks.ts';
import { MINUTE } from '../time/duration.ts';
import { type Diagnosis, fail, ok } from './check.ts';
import { checkBlock, checkDaemon } from './cron-checks.ts';
import { checkNode } from './node-check.ts';
import { checkService, checkUnit, installCommandOf, journalOf } from './unit-checks.ts';

interface TickSource {
  /** The configuration as its ticks find it. */
  inspection: Inspection;
  needsEnvFile: boolean;
  checks: Record<string, () => Diagnosis | Promise<Diagnosis>>;
  /** What to do when its ticks have stopped. */
  fixForNoTick: string;
}

export async function findTickSource(
  locations: Locations,
  account: Account,
  now: number,
): Promise<TickSource> {
  const own = inspect(locations, 'calls');
  const unit = findOwnUnit(own.site, account);
  if (unit) return fromUnit(unit, locations, account);

  const crontab = readCrontab(account);
  // If the crontab cannot be read, the checks of cron report that.
  const cronState = await crontab
    .then((lines) => (findBlock(lines, own.site) ? 'has-block' : 'no-block'))
    .catch((error) => (error instanceof NoCronError ? 'no-cron' : 'unreadable'));
  if (cronState === 'no-block' || cronState === 'no-cron') {
    const tick = await withStore({ ...own, owner: account }, 'read', ({ sql }) =>
      lastTick(sql, now + MINUTE),
    ).catch(() => undefined);
    if (cronState === 'no-cron' || tick?.source === 'run') return fromRun(own, tick, account);
  }
  return fromCron(crontab, locations, account);
}

async function fromCron(
  crontab: Promise<Line[]>,
  locations: Locations,
  account: Account,
): Promise<TickSource> {
  const inspection = inspectAsCron(locations, await crontab.catch(() => []));
  const { site } = inspection;
  const startOf = (lines: Line[]) => ({
    kind: 'line',
    install: 'dispatch install',
    paths: findBlock(lines, site)?.paths,
    env: cronEnvironment(lines),
  });
  return {
    inspection,
    needsEnvFile: true,
    checks: {
      crontab: async () => checkBlock(await crontab, site, account),
      node: async () => checkNode(startOf(await crontab), account),
      cron: checkDaemon,
    },
    fixForNoTick: `see ${join(site.runtimeDir, 'cron.out')} and cron's own log`,
  };
}

function fromUnit(unit: Unit, locations: Locations, account: Account): TickSource {
  const inspection = inspect(locations, 'calls', UNIT_ENVIRONMENT);
  const start = { kind: 'unit', install: installCommandOf(unit), paths: unit.paths, env: UNIT_ENVIRONMENT };
  return {
    inspection,
    needsEnvFile: true,
    checks: {
      unit: () => checkUnit(unit, inspection.site, account),
      node: () => checkNode(start, account),
      systemd: () => checkService(unit, account),
    },
    fixForNoTick: `see \`${journalOf(unit)}\``,
  };
}

/** Assumes that `dispatch run` has the same Node and variables as `doctor`, which is true inside its container. */
function fromRun(inspection: Inspection, tick: LastTick | undefined, account: Account): TickSource {
  const start = {
    kind: 'process',
    install: 'dispatch run',
    paths: pathsFor(inspection.site),
    env: process.env,
  };
  return {
    inspection,
    needsEnvFile: false,
    checks: {
      run: () =>
        tick?.source === 'run'
          ? ok(`ticks come from \`dispatch run\` on ${tick.host}, which needs no crontab`)
          : fail(
              'nothing starts ticks: this host has no cron, and the store shows no tick of `dispatch run`',
              'run `dispatch install --systemd`, or keep `dispatch run` running',
            ),
      node: () => checkNode(start, account),
    },
    fixForNoTick: 'see the output of `dispatch run` and start it again, or run `dispatch install`',
  };
}
