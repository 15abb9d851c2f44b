import { dirname, resolve } from 'node:path';
import { InputError } from '../errors/expected.ts';
import type { Note, Problem } from '../manifest/problem.ts';
import { type EnvFile, readSecretFile } from './env-file.ts';
import { spellingsOf } from './secret.ts';
import { stampOf } from './text-file.ts';
import { parseBaseUrl, parseDatabaseUrl, parseServiceUrl } from './urls.ts';

export type Environment = 'development' | 'production';
export type Variables = Record<string, string | undefined>;

export const ENVIRONMENTS = {
  development: { prefix: 'DEV_CRON_', tokenHeader: 'x-dev-cron-token' },
  production: { prefix: 'CRON_', tokenHeader: 'x-cron-token' },
} as const;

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

type Parser<T> = (value: string, note: Note) => T;

/** Reads variables one by one, the file's before the process's, and collects what is wrong with them. */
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
    const flag = (key: string, fallback: boolean) =>
      (this.#read(prefix + key, oneOf('true', 'false')) ?? String(fallback)) === 'true';
    return {
      token: this.#secret(`${prefix}TOKEN`, optional(parseToken)),
      enabled: flag('ENABLED', true),
      destructive: this.#read(`${prefix}DESTRUCTIVE_ENABLED`, oneOf('true', 'false', 'manual')) ?? 'false',
      externalDelivery: flag('EXTERNAL_DELIVERY_ENABLED', environment === 'production'),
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
      kasiKey: this.#secret('KASI_SERVICE_KEY', optional(String)),
      kasiBaseUrl: this.#secret('KASI_BASE_URL', optional(parseServiceUrl)),
      secrets: new Map(places && this.#secrets(places)),
    };
  }

  /** Whether a variable has a value or a file, valid or not. */
  has(key: string): boolean {
    return this.#isSet(key) || this.#isSet(`${key}_FILE`) || this.#file.problems.length > 0;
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
    this.keys.add(key);
    const own = this.#file.values[key];
    const inherited = this.#inherited[key];
    if (own !== undefined && inherited !== undefined && own !== inherited) {
      this.warnings.push(
        this.#problemAt(key, `${key} differs from the process environment; this file's value is used`),
      );
    }
    const value = own ?? inherited;
    if (value === undefined) return undefined;
    try {
      if (UNQUOTED_HASH.test(this.#file.assignments.get(key)?.text ?? '')) {
        throw new InputError('an unquoted # is ambiguous; put the value in single quotes');
      }
      return parse(value, (message) => this.notes.push(this.#problemAt(key, `${key}: ${message}`)));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.problems.push(this.#problemAt(key, `${key}: ${error.message}`));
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
    }
  }

  #problemAt(key: string, message: string): Problem {
    const line = this.#file.assignments.get(key)?.line ?? null;
    return { file: line === null ? 'the process environment' : this.#file.path, line, message };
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

function parseStoreUrl(value: string, note: Note): string {
  if (new URL(parseDatabaseUrl(value, note)).pathname.length > 1) return value;
  throw new InputError('expected a database name at the end of the URL');
}
