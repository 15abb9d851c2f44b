/** The manifest's `channels` and a job's `alert`, as they are typed. No message shows a URL, which holds a key. */
import * as z from 'zod/mini';
import { ALERT_FORMATS } from '../env/env.ts';
import { placeholderOf } from './placeholders.ts';
import { choice, expecting, flag, integer, list, map, maybe, text, timeLimit } from './values.ts';

export const CHANNEL_EXAMPLE = `{ url: "${placeholderOf('FINANCE_HOOK')}" }`;

const channel = map(
  {
    url: maybe(z.string({ error: `expected text in quotes, as in ${CHANNEL_EXAMPLE}` })),
    format: maybe(choice(...ALERT_FORMATS)),
    with_errors: maybe(flag),
  },
  { error: () => `expected a map, such as ${CHANNEL_EXAMPLE}` },
);

export const channelsSchema = z.record(z.string(), channel, { error: 'expected a map of channels by name' });

export const alertSchema = map({
  after_failures: maybe(integer(1, 1000)),
  to: maybe(z.union([list(text(200)), text(200)], expecting('a list of channel names'))),
  on_pass: maybe(flag),
  slower_than: maybe(timeLimit),
});

export type TypedChannels = z.output<typeof channelsSchema>;
export type TypedAlert = z.output<typeof alertSchema>;
