/** Takes the secrets out of a crontab's requests, and leaves `${NAME}` in their place. */

import { ENCODERS } from '../env/secret.ts';
import { InputError } from '../errors/expected.ts';
import { escapeNames, lookalikesIn, MAX_SECRETS, placeholderOf } from '../manifest/placeholders.ts';
import type { JobRequest } from '../manifest/request.ts';
import type { Warn } from './client.ts';
import { type RequestField, rewriteBody, rewriteHeader, rewritePath } from './fields.ts';
import { isSecretName, isTrivial, looksSecret, saysSecret } from './secret-signs.ts';
import { UNKNOWN, type Variables } from './shell.ts';

/** Variables that mean something to dispatch itself. */
const RESERVED_NAME = /^(DEV_CRON_|DISPATCH_|KASI_|NODE_|CRON_(TOKEN|\w*ENABLED|\w*URL)$|\d)/;

export class SecretFinder {
  /** By name. A secret that the crontab reads from elsewhere has no value. */
  readonly secrets = new Map<string, string | undefined>();
  /** The names of the secrets, by value. */
  readonly #names = new Map<string, string>();
  /** Values that are secret wherever they turn up, each with the name of its variable, if it has one. */
  readonly #known = new Map<string, string | undefined>();
  /** A line that sends `${NAME}` as text must go on doing so. */
  readonly #literal = new Set<string>();

  /** Call this for every request before `conceal`: a value that one line calls a token may be in another's path. */
  learn(request: JobRequest, variables: Variables): void {
    for (const name of lookalikesIn(request)) this.#literal.add(name);
    for (const [name, value] of variables) {
      if (!isSecretName(name)) continue;
      // It may hold a whole header or, as in SECRET_URL, an address that ends in the secret.
      const secret = value.replace(/secret/i.test(name) ? /^[\w-]+: +|^\w+:\/\/[^?]*\// : /^[\w-]+: +/, '');
      if (!isTrivial(secret)) this.#known.set(secret, name);
    }
    rewrite(request, ({ labels, raw, value }) => {
      if (value.length >= 6 && isSecretName(labels.at(-1) ?? ''))
        this.#known.set(value, this.#known.get(value));
      return raw;
    });
    if (this.#known.size > MAX_SECRETS) throw new InputError(`expected at most ${MAX_SECRETS} secrets`);
  }

  conceal(request: JobRequest, warn: Warn): JobRequest {
    // A secret with a slash or an ampersand in it is spread over several fields.
    const whole = `${request.path}\n${request.body}`;
    const known = [...this.#known.keys()].flatMap((value) =>
      whole.includes(value) ? [value, ...value.split(/[/?&=]/).filter(Boolean)] : value,
    );
    const concealed = rewrite(request, (field, place) => {
      const { labels, raw, value, format } = field;
      const isUnknown = UNKNOWN.test(raw);
      const isSecret =
        (labels.some(saysSecret) && value !== '') ||
        (labels.some(isSecretName) && !isTrivial(value)) ||
        (isUnknown
          ? [...raw.matchAll(new RegExp(UNKNOWN, 'g'))].every(([, source = '']) => isSecretName(source))
          : [raw, value].some((text) => looksSecret(text) || known.some((secret) => contains(text, secret))));
      if (!isSecret && isUnknown)
        throw new InputError(`its ${place} holds a command, or a variable that is not set here`);
      if (!isSecret) return raw;

      const name = this.#nameFor(field);
      const wanted = raw.startsWith('\uFFFFbase64') ? 'the base64 of user:password' : 'it';
      if (isUnknown)
        warn(`the value in its ${place} is not in the crontab; set ${name} to ${wanted} in the env file`);
      else if (ENCODERS[format](value) !== raw)
        warn(`the job encodes ${name} in its ${place} differently from the line`);
      return placeholderOf(name);
    });
    const asText = (text: string) => escapeNames(text, this.#literal);
    const headers = Object.entries(concealed.headers).map(([name, value]) => [name, asText(value)]);
    return {
      ...concealed,
      path: asText(concealed.path),
      headers: Object.fromEntries(headers),
      body: concealed.body && asText(concealed.body),
    };
  }

  #nameFor({ labels, value }: RequestField): string {
    const source = UNKNOWN.exec(value);
    const variable =
      source?.[0] === value ? /^[A-Z\d_]+$/.exec(source[1] ?? '')?.[0] : this.#known.get(value);
    const label = labels.find(isSecretName) ?? labels.find(saysSecret) ?? 'CRON_KEY';
    const words = (variable ?? (looksSecret(label) ? 'CRON_KEY' : label)).match(/[a-z\d]+/gi) ?? [];
    const stem = words.join('_').toUpperCase().slice(0, 60).replace(RESERVED_NAME, 'JOB_$&');

    let name = this.#names.get(value) ?? stem;
    const isTaken = () => !this.#names.has(value) && (this.secrets.has(name) || this.#literal.has(name));
    for (let count = 2; isTaken(); count++) name = `${stem}_${count}`;
    if (this.secrets.size === MAX_SECRETS && !this.secrets.has(name))
      throw new InputError(`a manifest can have at most ${MAX_SECRETS} secrets`);
    this.#names.set(value, name);
    this.secrets.set(name, source ? undefined : value);
    return name;
  }
}

/** A very short secret is part of many ordinary words, so it must match the whole text. */
function contains(text: string, secret: string): boolean {
  return secret.length < 4 ? text === secret : text.includes(secret);
}

function rewrite(request: JobRequest, each: (field: RequestField, place: string) => string): JobRequest {
  const { path, headers, body, bodyFormat } = request;
  const rewritten = Object.entries(headers).map(([name, value]) => [
    name,
    rewriteHeader(name, value, (field) => each(field, `header ${name}`)),
  ]);
  return {
    ...request,
    path: rewritePath(path, (field) => each(field, 'URL')),
    headers: Object.fromEntries(rewritten),
    body: body && rewriteBody(body, bodyFormat, (field) => each(field, 'body')),
  };
}
