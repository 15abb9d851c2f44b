/** Checks the whole set-up as a tick will see it. It calls no job and changes nothing. */
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { originsOf, whyUnreachable } from '../call/listening.ts';
import { riskToStore } from '../controls/adopt-store.ts';
import { asInstalled } from '../controls/installed.ts';
import { ENVIRONMENTS } from '../env/env.ts';
import { checkRuntimeDir } from '../env/runtime-dir.ts';
import { shellCommand } from '../errors/quote.ts';
import { withOwnFence } from '../fence/own.ts';
import { fenceStatus } from '../fence/status.ts';
import { checkCalendar } from '../health/calendar-findings.ts';
import { type Facts, gatherFacts } from '../health/facts.ts';
import { checkTicks } from '../health/host-findings.ts';
import { type Account, readCrontabIfAny } from '../install/crontab/table.ts';
import { checkEnvOwner } from '../install/requirements.ts';
import { unusedBaseUrl } from '../manifest/notes.ts';
import { formatProblem } from '../manifest/problem.ts';
import type { Inspection, Settings } from '../manifest/settings.ts';
import type { Locations, Site } from '../manifest/site.ts';
import { withStore } from '../store/open.ts';
import { formatInstant } from '../time/zone.ts';
import { checkAlerts } from './alerts-check.ts';
import { type Check, type Diagnosis, fail, ok, runCheck, warn } from './check.ts';
import { checkDuplicateLines } from './cron-checks.ts';
import { checkProxies } from './proxy-check.ts';
import { checkShellReading } from './sh-check.ts';
import { checkStore } from './store-check.ts';
import { findTickSource } from './tick-source.ts';
import { verifyGuards } from './verify.ts';

const NO_STORE = 'not checked, since the store cannot be read';

export async function diagnose(locations: Locations, account: Account, now: number): Promise<Check[]> {
  const source = await findTickSource(locations, account, now);
  const { inspection } = source;
  const { site, settings } = inspection;
  const hasEnvFile = source.needsEnvFile || existsSync(site.envFile.path);
  const checks: Record<string, () => Diagnosis | Promise<Diagnosis>> = {
    configuration: () => checkConfiguration(inspection),
    'env-file': () =>
      hasEnvFile ? checkShellReading(site, settings?.secrets ?? []) : ok('there is none, and none is needed'),
    permissions: () => checkPermissions(site, account, hasEnvFile),
    ...source.checks,
  };
  if (settings) {
    let gathered: Promise<Facts> | undefined;
    const address = await asInstalled({ ...inspection, owner: account }, account);
    const facts = () => (gathered ??= gatherFacts(inspection, (use) => withStore(address, 'read', use), now));
    Object.assign(checks, {
      strays: async () => checkDuplicateLines(await readCrontabIfAny(account), settings, now),
      api: () => checkApi(settings),
      ...(settings.jobs.some((job) => job.guardPath) && { guard: () => checkGuards(settings) }),
      proxy: () => checkProxies(settings),
      fence: () => checkFence(settings),
      store: () => checkStore(address),
      'store-place': () => {
        const risk = riskToStore(settings);
        return risk ? warn(risk) : ok('no deploy and no `git clean` would delete the store');
      },
      alerts: () => checkAlerts(settings),
      holidays: async () => checkHolidays(await facts()),
      'last-tick': async () => checkLastTick(await facts(), source.fixForNoTick),
    });
  }
  const results: Check[] = [];
  for (const [name, check] of Object.entries(checks)) results.push(await runCheck(name, check));
  return results;
}

function checkConfiguration({ site, settings, problems }: Inspection): Diagnosis {
  if (!settings)
    return fail(`no job runs, since the configuration is refused: ${problems.map(formatProblem).join('; ')}`);
  const switchedOff = `${site.manifestPath} is valid, but the dispatcher is switched off, so it calls no job`;
  if (!settings.enabled)
    return warn(switchedOff, 'to switch it on, remove `enabled: false` from the top of the manifest');
  const key = `${ENVIRONMENTS[site.environment].prefix}ENABLED`;
  if (!settings.env.enabled)
    return warn(switchedOff, `to switch it on, remove ${key}=false wherever it is set`);
  return ok(`${site.manifestPath} is valid`);
}

function checkPermissions(site: Site, account: Account, hasEnvFile: boolean): Diagnosis {
  if (hasEnvFile) checkEnvOwner(site, account);
  const dir = site.runtimeDir;
  if (!checkRuntimeDir(site, account.uid))
    return warn(`the runtime directory ${dir} does not exist yet`, 'dispatch install');
  for (const path of [dir, ...readdirSync(dir).map((name) => join(dir, name))]) {
    // SQLite's side files come and go with each tick.
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) continue;
    if (stats.uid !== account.uid)
      return fail(
        `${path} is not owned by ${account.name}, so ticks may fail to open it`,
        shellCommand(['chown', account.name, path]),
      );
    if (stats.mode & 0o077)
      return fail(
        `${path} is open to other users`,
        shellCommand(['chmod', stats.isDirectory() ? '700' : '600', path]),
      );
  }
  return ok(`${hasEnvFile ? `the env file and ${dir} are` : `${dir} is`} private to ${account.name}`);
}

async function checkApi(settings: Settings): Promise<Diagnosis> {
  const [unused] = unusedBaseUrl(settings);
  const origins = originsOf(settings);
  const cause = await whyUnreachable(origins);
  if (cause)
    return fail(
      `${cause}, so its jobs cannot run`,
      unused?.message ?? 'start the API, or correct the base URL',
    );
  if (unused) return warn(unused.message, 'remove the address that is wrong');
  return ok(origins.length > 0 ? `${origins.join(', ')} accepts connections` : 'no enabled job calls an API');
}

async function checkGuards(settings: Settings): Promise<Diagnosis> {
  const guards = await verifyGuards(settings);
  const [first, ...others] = guards.flatMap(({ problems }) => problems);
  if (first)
    return fail(first.message + (others.length > 0 ? `, and ${others.length} more` : ''), 'dispatch verify');
  if (guards.length === 0) return warn('not checked, since there is no base URL');
  return ok(
    `${guards.map(({ url }) => url).join(', ')} takes only the token, and has each guarded job's route`,
  );
}

async function checkFence(settings: Settings): Promise<Diagnosis> {
  if (!settings.fence) return ok('the manifest has none');
  if (!settings.env.fenceUrl) {
    const { environment, envFile } = settings.site;
    return warn(
      'not checked, since only the API has the URL of its database',
      `to check it, add ${ENVIRONMENTS[environment].prefix}FENCE_URL to ${envFile.path}`,
    );
  }
  const { held, synthetic_roots: roots } = await withOwnFence(settings, fenceStatus);
  if (!held && roots === 0) return ok('the lock is free, and the root query counts 0');
  return warn(
    `the lock is ${held ? 'held' : 'free'} and there are ${roots} synthetic roots, so jobs are skipped for maintenance`,
    'dispatch fence status',
  );
}

function checkHolidays(facts: Facts): Diagnosis {
  if (!facts.rules) return warn(NO_STORE);
  const [finding] = checkCalendar(facts, facts.rules);
  if (!finding) return ok('the holiday data cover the next 90 days');
  return finding.code === 'calendar-unknown' ? fail(finding.text) : warn(finding.text);
}

function checkLastTick(facts: Facts, fixForNoTick: string): Diagnosis {
  const { tick, storeError, inspection } = facts;
  if (!tick)
    return storeError
      ? warn(NO_STORE)
      : warn('no tick has come yet', `look again in a minute; if none has come by then, ${fixForNoTick}`);
  const when = `the last tick came at ${formatInstant(tick.at, inspection.site.timezone)}`;
  const [finding] = checkTicks(facts);
  if (finding?.code === 'no-tick') return fail(`ticks have stopped, so no job runs; ${when}`, fixForNoTick);
  if (finding?.code === 'tick-failing') return fail(finding.text);
  return finding ? warn(finding.text, 'look again in a minute') : ok(when);
}
