/** Where a manifest's alerts go, and what each job wants alerted. */
import type { AlertFormat, Env } from '../env/env.ts';
import { parseServiceUrl } from '../env/urls.ts';
import { messageOf } from '../errors/cause.ts';
import { didYouMean } from '../errors/nearest.ts';
import { quote } from '../errors/quote.ts';
import { DEFAULT_CHANNEL } from '../record/alerts.ts';
import { CHANNEL_EXAMPLE, type TypedAlert, type TypedChannels } from './channels-schema.ts';
import { fillText, namesIn, placeholderOf } from './placeholders.ts';
import type { TypedManifest } from './schema.ts';
import type { Issue, Path } from './values.ts';

export interface DeclaredChannel {
  name: string;
  /** As it was typed, with its placeholders. The channel `default` has none. */
  url: string | undefined;
  format: AlertFormat | undefined;
  /** Whether its alerts have a failure's own text, which may hold personal data. */
  withErrors: boolean;
}

export interface JobAlert {
  /** How many runs must fail in a row before that is alerted. */
  afterFailures: number;
  /** The names of its channels. */
  to: string[];
  onPass: boolean;
  slowerThan: number | undefined;
}

const MAX_CHANNELS = 64;
/** A channel's name is part of the name of its lock file. */
const CHANNEL_NAME = /^[\p{L}\p{M}\p{N}._-]{1,50}$/u;

export function completeChannels(typed: TypedChannels | null | undefined): DeclaredChannel[] {
  return Object.entries(typed ?? {}).map(([name, { url, format, with_errors }]) => ({
    name: name.normalize(),
    url: url ?? undefined,
    format: format ?? undefined,
    withErrors: with_errors ?? false,
  }));
}

export function completeAlert({ after_failures, to, on_pass, slower_than }: TypedAlert): JobAlert {
  return {
    afterFailures: after_failures ?? 1,
    to: to == null ? [DEFAULT_CHANNEL] : [...new Set([to].flat().map((name) => name.normalize()))],
    onPass: on_pass ?? false,
    slowerThan: slower_than ?? undefined,
  };
}

export function* checkChannels({
  channels: typed,
  secrets,
  defaults,
  jobs,
}: TypedManifest): Generator<Issue> {
  const channels = completeChannels(typed);
  if (channels.length > MAX_CHANNELS) {
    yield {
      path: ['channels'],
      message: `expected at most ${MAX_CHANNELS} channels, found ${channels.length}`,
    };
  }
  for (const channel of channels) yield* checkChannel(channel, secrets ?? []);

  const names = [DEFAULT_CHANNEL, ...channels.map(({ name }) => name)];
  yield* checkRecipients(defaults?.alert, ['defaults'], names);
  for (const [index, job] of jobs.entries()) yield* checkRecipients(job.alert, ['jobs', index], names);
}

/** `env` with the URL of each channel whose secrets it has. */
export function withChannelUrls(
  env: Env,
  channels: DeclaredChannel[] = [],
): { env: Env; urlIssues: Issue[] } {
  const channelUrls = new Map<string, string>();
  const urlIssues: Issue[] = [];
  for (const { name, url } of channels) {
    const secrets = namesIn(url);
    if (url === undefined || !secrets.every((secret) => env.secrets.has(secret))) continue;
    try {
      const filled = fillText(url, 'text', (secret) => env.secrets.get(secret));
      channelUrls.set(
        name,
        parseServiceUrl(filled, () => {}),
      );
    } catch (error) {
      const hint = secrets.length > 0 ? `; check ${secrets.join(' and ')} in the env file` : '';
      urlIssues.push({ path: ['channels', name, 'url'], message: messageOf(error) + hint });
    }
  }
  return { env: { ...env, channelUrls }, urlIssues };
}

/** The typed `channels`, fit to be stored and shown. A URL that is written out may hold a key, so only its hash stays. */
export function withoutUrls(typed: unknown, hashOf: (url: string) => string): TypedChannels {
  const entries = Object.entries(typed as TypedChannels).map(([name, channel]) => {
    const { url } = channel;
    const isHidden = url == null || url === placeholderOf(namesIn(url)[0] ?? '');
    return [name, isHidden ? channel : { ...channel, url: `https://redacted.invalid/${hashOf(url)}` }];
  });
  return Object.fromEntries(entries);
}

function* checkChannel({ name, url, format }: DeclaredChannel, secrets: string[]): Generator<Issue> {
  if (!CHANNEL_NAME.test(name)) {
    yield { path: ['channels'], message: 'expected names of up to 50 letters, digits, . _ or -' };
    return;
  }
  const path = ['channels', name];
  if (name === DEFAULT_CHANNEL) {
    const why = 'since this channel must work while the manifest is refused';
    if (url !== undefined)
      yield { path: [...path, 'url'], message: `set DISPATCH_ALERT_URL instead, ${why}` };
    if (format) yield { path: [...path, 'format'], message: `set DISPATCH_ALERT_FORMAT instead, ${why}` };
    return;
  }
  if (url === undefined) yield { path, message: `expected a \`url\`, as in ${CHANNEL_EXAMPLE}` };
  for (const secret of namesIn(url).filter((each) => !secrets.includes(each))) {
    yield {
      path: [...path, 'url'],
      message: `${placeholderOf(secret)} is not under \`secrets\`; list it there`,
    };
  }
}

function* checkRecipients(
  alert: TypedAlert | null | undefined,
  owner: Path,
  known: string[],
): Generator<Issue> {
  if (alert?.to == null) return;
  const path = [...owner, 'alert', 'to'];
  const { to } = completeAlert(alert);
  if (to.length === 0) yield { path, message: 'expected at least one channel, or nobody hears of a failure' };
  for (const name of to.filter((each) => !known.includes(each))) {
    const shown = CHANNEL_NAME.test(name) ? quote(name) : 'of that name';
    yield {
      path,
      message: `there is no channel ${shown}; add it under \`channels\`.${didYouMean(name, known)}`,
    };
  }
}
