import { statSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { ENVIRONMENTS, type Environment, EnvReader, type Switches } from '../env/env.ts';
import { type EnvFile, emptyEnvFile, readEnvFile } from '../env/env-file.ts';
import { isSameSecret } from '../env/same-secret.ts';
import { ConfigError } from '../manifest/problem.ts';
import { SECOND } from '../time/duration.ts';
import type { CronGuardOptions } from './options.ts';

export interface Access extends Switches {
  environment: Environment;
  token: string;
}

/** A proxy on the same host makes every outside caller look like loopback, and these headers reveal the proxy. */
const FORWARDING =
  /^(forwarded|via|x-forwarded(-.*)?|x-real-ip|x-client-ip|true-client-ip|cf-connecting-ip)$/;

/** A file's times are coarse, so a second edit that comes sooner than this may leave them as they were. */
const SETTLED_AFTER = 2 * SECOND;

/** Gives a function that gives the settings as they are now, and throws if they are wrong. */
export function accessReader({ envFile, env }: CronGuardOptions): () => Access {
  let checked: { stamp: string; file: EnvFile } | undefined;
  return () => {
    const stamp = envFile === undefined ? '' : settledStampOf(envFile);
    if (checked && checked.stamp === stamp) return readAccess(checked.file, env, false);
    const file = envFile === undefined ? emptyEnvFile('the environment') : readEnvFile(envFile);
    const access = readAccess(file, env, true);
    checked = stamp === undefined ? undefined : { stamp, file };
    return access;
  };
}

/** Undefined if the file has just changed, or cannot be seen. */
function settledStampOf(path: string): string | undefined {
  try {
    const { ino, ctimeMs } = statSync(path);
    return Date.now() - ctimeMs > SETTLED_AFTER ? `${ino} ${ctimeMs}` : undefined;
  } catch {
    return undefined;
  }
}

/** The search for mistyped switches is slow, and is made only if the file `isNew`. */
function readAccess(file: EnvFile, env: CronGuardOptions['env'], isNew: boolean): Access {
  const inherited = env ?? process.env;
  const isProduction = [file.values, inherited, process.env].some(
    ({ NODE_ENV }) => NODE_ENV === 'production',
  );
  const environment = isProduction ? 'production' : 'development';

  const reader = new EnvReader(file, inherited);
  const { token, ...switches } = reader.switches(environment);
  if (isNew) reader.refuseNearSwitches();
  if (token === undefined && !reader.has(`${ENVIRONMENTS[environment].prefix}TOKEN`)) {
    const hint =
      !isProduction && reader.has('CRON_TOKEN')
        ? '; CRON_TOKEN is, but it counts only under NODE_ENV=production, which this process does not have'
        : '';
    const message = `${ENVIRONMENTS[environment].prefix}TOKEN is not set${hint}`;
    reader.problems.push({ file: file.path, line: null, message });
  }
  if (token === undefined || reader.problems.length > 0) throw new ConfigError(reader.problems);
  return { ...switches, environment, token };
}

export function isAdmitted(
  { headers, socket }: IncomingMessage,
  { enabled, environment, token }: Access,
): boolean {
  const hasToken = isSameSecret(headers[ENVIRONMENTS[environment].tokenHeader], token);
  const isLoopback = /^(::1|(::ffff:)?127(\.\d+){3})$/.test(socket.remoteAddress ?? '');
  return hasToken && isLoopback && enabled && !Object.keys(headers).some((name) => FORWARDING.test(name));
}
