import { dirname, resolve } from 'node:path';
import { InputError } from '../errors/expected.ts';
import type { Note, Problem } from '../manifest/problem.ts';
import { type EnvFile, readSecretFile } from './env-file.ts';
import { meantBy } from './near-misses.ts';
import { spellingsOf } from './secret.ts';
import { stampOf } from './text-file.ts';
import { parseBaseUrl, parseDatabaseUrl, parseServiceUrl, parseStoreUrl } from './urls.ts';

export type Environment = 'development' | 'production';
export type Variables = Record<string, string | undefined>;

export const ENVIRONMENTS = {
  development: { prefix: 'DEV_CRON_', tokenHeader: 'x-dev-cron-token' },
  production: { prefix: 'CRON_', tokenHeader: 'x-cron-token' },
} as const;

export const ALERT_FORMATS = ['slack', 'teams', 'discord', 'google-chat', 'jandi', 'json'] as const;
export type AlertFormat = (typeof ALERT_FORMATS)[number];

/** What the dispatcher and the guard both read. */
export interface Switches {
  token: string | undefined;
  enabled: boolean;
  destructive: 'true' | 'false' | 'manual';
  externalDelivery: boolean;
}

export interface Env extends Switches {
  baseUrl: string | undefined;
  fenceUrl: string | undefined;
  storeUrl: string | undefined;
  apiToken: string | undefined;
  readToken: string | undefined;
  heartbeatUrl: string | undefined;
  alertUrl: string | undefined;
  alertFormat: AlertFormat | undefined;
  /** Of the manifest's `channels`, by name. */
  channelUrls: Map<string, string>;
  kasiKey: string | undefined;
  kasiBaseUrl: string | undefined;
  /** The values of the manifest's `secrets`, by name. */
  secrets: Map<string, string>;
}

export interface SecretPlaces {
  names: string[];
  inHeaders: Set<string>;
}

/** An assignment with an unquoted # in its value. dotenv ends the value there, and sh does not. */
const UNQUOTED_HASH = /^[^=]*=\s*(?:"[^"]*"|'[^']*'|[^\s"'#]\S*?)?(?<!\s)#/;

/** The values of each switch, from the safest. */
const SWITCHES = {
  ENABLED: ['false', 'true'],
  DESTRUCTIVE_ENABLED: ['false', 'manual', 'true'],
  EXTERNAL_DELIVERY_ENABLED: ['false', 'true'],
} as const;
type Switch = keyof typeof SWITCHES;

const SWITCH_KEYS = Object.keys(SWITCHES).flatMap((name) => [`DEV_CRON_${name}`, `CRON_${name}`]);

type Place = Pick<Problem, 'file' | 'line'>;
const PROCESS: Place = { file: 'the process environment', line: null };

/** These are read elsewhere, from the process alone. */
const PROCESS_KEYS = ['DISPATCH_MANIFEST', 'DISPATCH_STORE_ID', 'DISPATCH_MAIL_FD'];

type Parser<T> = (value: string, note: Note) => T;

/**
 * Reads variables one by one, and collects what is wrong with them. The file's value comes before the process's,
 * except for a switch.
 */
export class EnvReader {
  readonly problems: Problem[];
  readonly warnings: Problem[] = [];
  readonly notes: Problem[] = [];
  /** The keys that were read, which are the ones that dispatch uses. */
  readonly keys = new Set<string>();
  /** Each file that a `KEY_FILE` named, with its stamp from before it was read. */
  readonly stamps = new Map<string, string>();
  readonly #file: EnvFile;
  readonly #inherited: Variables;

  constructor(file: EnvFile, inherited: Variables) {
    this.#file = file;
    this.#inherited = inherited;
    this.problems = [...file.problems];
  }

  switches(environment: Environment): Switches {
    this.#refuseOtherEnvironment(environment);
    const { prefix } = ENVIRONMENTS[environment];
    const delivery = this.#switch(prefix, 'EXTERNAL_DELIVERY_ENABLED');
    return {
      token: this.#secret(`${prefix}TOKEN`, optional(parseToken)),
      enabled: this.#switch(prefix, 'ENABLED') !== 'false',
      destructive: this.#switch(prefix, 'DESTRUCTIVE_ENABLED') ?? 'false',
      externalDelivery: delivery ? delivery === 'true' : environment === 'production',
    };
  }

  all(environment: Environment, places?: SecretPlaces): Env {
    const { prefix } = ENVIRONMENTS[environment];
    return {
      ...this.switches(environment),
      baseUrl: this.#read(`${prefix}BASE_URL`, optional(parseBaseUrl)),
      fenceUrl: this.#secret(`${prefix}FENCE_URL`, optional(parseDatabaseUrl)),
      storeUrl: this.#secret('DISPATCH_STORE_URL', optional(parseStoreUrl)),
      apiToken: this.#secret('DISPATCH_API_TOKEN', optional(parseToken)),
      readToken: this.#secret('DISPATCH_READ_TOKEN', optional(parseToken)),
      heartbeatUrl: this.#secret('DISPATCH_HEARTBEAT_URL', optional(parseServiceUrl)),
      alertUrl: this.#secret('DISPATCH_ALERT_URL', optional(parseServiceUrl)),
      alertFormat: this.#read('DISPATCH_ALERT_FORMAT', optional(oneOf(...ALERT_FORMATS))),
      channelUrls: new Map(),
      kasiKey: this.#secret('KASI_SERVICE_KEY', optional(String)),
      kasiBaseUrl: this.#secret('KASI_BASE_URL', optional(parseServiceUrl)),
      secrets: new Map(places && this.#secrets(places)),
    };
  }

  /** For the dispatcher, after `all`: refuses each variable that is nearly one of those that were read. */
  refuseNearMisses(secrets: string[]): void {
    const own = [...this.keys].filter((key) => !secrets.includes(key.replace(/_FILE$/, '')));
    const names = new Set([...own, ...PROCESS_KEYS].map((key) => key.replace(/^DEV_/, '')));
    const known = [...names].flatMap((key) => (key.startsWith('CRON_') ? [`DEV_${key}`, key] : key));
    this.#refuseNear(known, "rename it, or list it under the manifest's `secrets`");
  }

  /** For the guard, whose process has all its API's variables. Only a switch could be ignored unnoticed there. */
  refuseNearSwitches(): void {
    this.#refuseNear(SWITCH_KEYS, 'rename it');
  }

  /** Whether a variable has a value or a file, valid or not. */
  has(key: string): boolean {
    return this.#isSet(key) || this.#isSet(`${key}_FILE`) || this.#file.problems.length > 0;
  }

  #refuseNear(known: string[], fix: string): void {
    for (const key of new Set([...Object.keys(this.#file.values), ...Object.keys(this.#inherited)])) {
      const meant = this.keys.has(key) || known.includes(key) ? undefined : meantBy(key, known);
      if (meant && this.#isSet(key))
        this.problems.push(this.#problemAt(key, `${key} is not read, and is very like ${meant}; ${fix}`));
    }
  }

  /** If the file and the process both set a switch, the safer value wins. */
  #switch<Name extends Switch>(prefix: string, name: Name): (typeof SWITCHES)[Name][number] | undefined {
    const key = prefix + name;
    const choices: readonly (typeof SWITCHES)[Name][number][] = SWITCHES[name];
    const parse = oneOf(...choices.toReversed());
    const own = this.#file.values[key];
    const inherited = this.#inherited[key];
    this.#use(key);
    if (own === undefined || !inherited) return this.#parse(key, own ?? inherited, parse);
    const values = [this.#parse(key, own, parse), this.#parse(key, inherited, parse, PROCESS)];
    const safer = choices.find((choice) => values.includes(choice));
    if (values[0] !== values[1]) {
      const message = `${key} differs from the process environment; the safer value, ${safer}, is used`;
      this.warnings.push(this.#problemAt(key, message));
    }
    return safer;
  }

  /** Notes that dispatch reads a variable. dotenv skips a line that it cannot read, which would leave a switch on. */
  #use(key: string): void {
    if (this.keys.has(key)) return;
    this.keys.add(key);
    const line = this.#file.unread.get(key);
    if (line === undefined) return;
    const message = `${key}: this line is not read; write it as ${key}=value, and close any quote above it`;
    this.problems.push({ file: this.#file.path, line, message });
  }

  #isSet(key: string): boolean {
    return Boolean(this.#file.values[key] ?? this.#inherited[key]);
  }

  *#secrets({ names, inHeaders }: SecretPlaces): Generator<[string, string]> {
    for (const name of new Set(names)) {
      const value = this.#secret(name, inHeaders.has(name) ? parseHeaderSecret : String);
      if (value) yield [name, value];
    }
  }

  /** `KEY`, or else what is in the file that `KEY_FILE` names. */
  #secret<T>(key: string, parse: Parser<T>): T | undefined {
    const fileKey = `${key}_FILE`;
    this.#use(key);
    this.#use(fileKey);
    if (!this.#isSet(fileKey)) return this.#read(key, parse);
    if (this.#isSet(key)) {
      this.warnings.push(this.#problemAt(fileKey, `${fileKey} is ignored, since ${key} is set too`));
      return this.#read(key, parse);
    }
    return this.#read(fileKey, (name, note) => {
      const path = resolve(fileKey in this.#file.values ? dirname(this.#file.path) : '', name);
      this.stamps.set(path, stampOf(path));
      return parse(readSecretFile(path), note);
    });
  }

  #read<T>(key: string, parse: Parser<T>): T | undefined {
    this.#use(key);
    const own = this.#file.values[key];
    const inherited = this.#inherited[key];
    if (own !== undefined && inherited !== undefined && own !== inherited) {
      this.warnings.push(
        this.#problemAt(key, `${key} differs from the process environment; this file's value is used`),
      );
    }
    return this.#parse(key, own ?? inherited, parse);
  }

  #parse<T>(key: string, value: string | undefined, parse: Parser<T>, place?: Place): T | undefined {
    if (value === undefined) return undefined;
    try {
      if (UNQUOTED_HASH.test(this.#file.assignments.get(key)?.text ?? '')) {
        throw new InputError('an unquoted # is ambiguous; put the value in single quotes');
      }
      return parse(value, (message) => this.notes.push(this.#problemAt(key, `${key}: ${message}`)));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.problems.push({ ...this.#problemAt(key, `${key}: ${error.message}`), ...place });
      return undefined;
    }
  }

  #refuseOtherEnvironment(environment: Environment): void {
    if (environment === 'production') {
      const variables = { ...this.#inherited, ...this.#file.values };
      for (const key of Object.keys(variables).filter((key) => key.startsWith('DEV_CRON_'))) {
        if (variables[key] === undefined) continue;
        this.problems.push(
          this.#problemAt(key, `${key} is set, and production refuses every DEV_CRON_*; remove it`),
        );
      }
    } else if ([this.#file.values, this.#inherited].some(({ NODE_ENV }) => NODE_ENV === 'production')) {
      const message =
        'NODE_ENV=production refuses a development manifest; set `environment: production` in it';
      this.problems.push(this.#problemAt('NODE_ENV', message));
    } else {
      for (const key of Object.keys(SWITCHES).map((name) => `CRON_${name}`)) {
        if (!this.#isSet(key) || this.#isSet(`DEV_${key}`)) continue;
        const message = `${key} is set, but this is development, which reads DEV_${key}; set that, or switch to production`;
        this.problems.push(this.#problemAt(key, message));
      }
    }
  }

  #problemAt(key: string, message: string): Problem {
    const line = this.#file.assignments.get(key)?.line ?? null;
    return { file: line === null ? PROCESS.file : this.#file.path, line, message };
  }
}

/** The values that no output may show. */
export function secretsOf(env: Env): string[] {
  return [
    env.token,
    env.apiToken,
    env.readToken,
    env.kasiKey,
    env.kasiBaseUrl,
    env.heartbeatUrl,
    env.alertUrl,
    ...env.channelUrls.values(),
    env.fenceUrl,
    env.storeUrl,
    ...[...env.secrets.values()].flatMap(spellingsOf),
  ].filter((secret) => secret !== undefined);
}

/** Whether a destructive job may run. The flag `manual` allows the runs that a person asks for. */
export function allowsDestructive({ destructive }: Switches, trigger: unknown): boolean {
  const isByHand = trigger === 'manual' || trigger === 'backfill';
  return destructive === 'true' || (destructive === 'manual' && isByHand);
}

function optional<T>(parse: Parser<T>): Parser<T | undefined> {
  return (value, note) => (value === '' ? undefined : parse(value, note));
}

function oneOf<const T extends string>(...choices: T[]): (value: string) => T {
  return (value) => {
    const choice = choices.find((each) => each === value.toLowerCase());
    if (choice) return choice;
    throw new InputError(`expected ${choices.join(' or ')}`);
  };
}

export function isToken(value: string): boolean {
  return /^[\x20-\x7e]{32,}$/.test(value) && value === value.trim();
}

function parseHeaderSecret(value: string): string {
  if (/^[\t\x20-\x7e]*$/.test(value)) return value;
  throw new InputError('expected one line of ASCII text, since it is sent in a header');
}

/** Checked before use, since an HTTP client that refuses a header value may quote it in its error. */
function parseToken(value: string): string {
  if (isToken(value)) return value;
  const found = value.length < 32 ? `${value.length}` : 'other characters, or a blank at one end';
  throw new InputError(
    `expected 32 or more printable ASCII characters, found ${found}; \`openssl rand -hex 32\` makes one`,
  );
}
