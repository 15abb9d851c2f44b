import { hostname } from 'node:os';
import type { Command } from 'commander';
import { RefusedError } from '../../alerts/backoff.ts';
import { type Channel, channelsOf, labelOf } from '../../alerts/channel.ts';
import { asPlainText } from '../../alerts/formats.ts';
import { type Message, nextMessage } from '../../alerts/message.ts';
import { describeAnswer, postAlert } from '../../alerts/post.ts';
import { secretsOf } from '../../env/env.ts';
import { messageOf } from '../../errors/cause.ts';
import { ExpectedError, InputError } from '../../errors/expected.ts';
import { didYouMean } from '../../errors/nearest.ts';
import { quote } from '../../errors/quote.ts';
import { type Inspection, settingsOf } from '../../manifest/settings.ts';
import { DEFAULT_CHANNEL, NO_ALERTS, type Note } from '../../record/alerts.ts';
import { formatInstant } from '../../time/zone.ts';
import { action, define, type Flags } from '../command.ts';
import { loadLeniently } from '../load.ts';
import { answer } from '../output.ts';

export function register(program: Command): void {
  const alert = define(program, 'alert', 'Try the alerts.', 'alert test');
  define(
    alert,
    'test [channel]',
    'Send one message to a channel, or to DISPATCH_ALERT_URL, and show the answer.',
    'alert test',
    'alert test finance',
  ).action(action(test));
}

async function test(flags: Flags, name = DEFAULT_CHANNEL): Promise<void> {
  const inspection = loadLeniently(flags);
  const { site, env } = inspection;
  const channel = findChannel(inspection, name.normalize());
  const words = { text: 'This is a test of the alerts', host: hostname() };
  const notes: Note[] = [{ event: 'notice', code: 'test', words }];
  const { text, findings } = nextMessage([{ ...NO_ALERTS, notes }], site, channel) as Message;
  const reply = await postAlert(channel, { ...site, text, findings }, secretsOf(env)).catch((error) => {
    throw new ExpectedError(
      `The message was not delivered: ${messageOf(error)}. ${adviceOn(error, channel, inspection)}`,
    );
  });
  const { format } = channel;
  const sent = { channel: channel.name, format, text: asPlainText(text, format) };
  answer(flags, { ...sent, http_status: reply.status, body: reply.explanation }, () => [
    `The test message was sent in the format ${format}, and the receiver answered ${describeAnswer(reply)}.`,
    format === 'teams' && 'Teams answers before its workflow runs, so see that the message has appeared.',
  ]);
}

function findChannel(inspection: Inspection, name: string): Channel & { url: string } {
  const { site, env } = inspection;
  const channels = channelsOf(
    name === DEFAULT_CHANNEL ? inspection : { env, settings: settingsOf(inspection) },
  );
  const names = channels.map((each) => each.name);
  const channel = channels.find((each) => each.name === name);
  if (!channel) throw new InputError(`The manifest has no channel ${quote(name)}.${didYouMean(name, names)}`);
  if (channel.url) return { ...channel, url: channel.url };
  const isDefault = name === DEFAULT_CHANNEL;
  const missing = isDefault ? 'DISPATCH_ALERT_URL' : `The secret in the URL of ${name}`;
  const others = isDefault && names.length > 1 ? ` Or name a channel: ${names.slice(1).join(', ')}.` : '';
  throw new InputError(`${missing} is not set. Add it to ${site.envFile.path}.${others}`);
}

function adviceOn(error: unknown, { name, format }: Channel, { site }: Inspection): string {
  if (!(error instanceof RefusedError)) return `Check ${labelOf(name)}.`;
  if (error.retryAt) return `The receiver asks to wait until ${formatInstant(error.retryAt, site.timezone)}.`;
  const setting = name === DEFAULT_CHANNEL ? 'DISPATCH_ALERT_FORMAT' : 'its `format`';
  return `Check ${labelOf(name)}, and ${setting}, which is now ${format}.`;
}
