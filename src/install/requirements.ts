/** What an installed manifest needs beyond being valid. `install` refuses without it, and `doctor` fails. */
import { statSync } from 'node:fs';
import { InputError } from '../errors/expected.ts';
import { shellCommand } from '../errors/quote.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Site } from '../manifest/site.ts';
import type { Account } from './crontab/table.ts';

export function checkRequirements(settings: Settings, account: Account): void {
  checkEnvOwner(settings.site, account);
  const fault = findMissingAlerts(settings);
  if (fault) throw new InputError(`Nothing was installed: ${fault.cause}. To go on, ${fault.fix}.`);
}

export function checkEnvOwner({ envFile: { path } }: Site, { name, uid }: Account): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) {
    throw new InputError(
      `The env file ${path} does not exist, and ticks need it. Create it with mode 600, or with \`dispatch init\`.`,
    );
  }
  if (uid !== 0 && stats.uid !== uid) {
    throw new InputError(
      `Ticks run as ${name}, who cannot read ${path}. Run: ${shellCommand(['chown', name, path])}`,
    );
  }
}

/** Few servers deliver cron's mail, so production must not come to rely on it by chance. */
export function findMissingAlerts(settings: Settings): { cause: string; fix: string } | undefined {
  const { site, env, needsAlerts, jobs } = settings;
  // A channel that no job names gets no alert.
  const hasChannel =
    env.alertUrl || jobs.some(({ alert }) => alert.to.some((name) => env.channelUrls.has(name)));
  if (site.environment !== 'production' || !needsAlerts || hasChannel || env.heartbeatUrl) return undefined;
  return {
    cause:
      'this production manifest has neither an alert channel nor a heartbeat, so nobody may learn of a failure',
    fix:
      `add DISPATCH_ALERT_URL or DISPATCH_HEARTBEAT_URL to ${site.envFile.path}, name a channel in \`alert.to\`, ` +
      "or write `alerts: false` in the manifest if the log and cron's mail are enough",
  };
}
