import { hostname } from 'node:os';
import type { Command } from 'commander';
import { postAlert } from '../../alerts/alerts.ts';
import { labelled } from '../../alerts/message.ts';
import { messageOf } from '../../errors/cause.ts';
import { ExpectedError, InputError } from '../../errors/expected.ts';
import { quote } from '../../errors/quote.ts';
import { action, define, type Flags } from '../command.ts';
import { loadLeniently } from '../load.ts';
import { answer } from '../output.ts';

export function register(program: Command): void {
  const alert = define(program, 'alert', 'Try the alerts.', 'alert test');
  define(alert, 'test', 'Send one message to DISPATCH_ALERT_URL, and show the answer.', 'alert test').action(
    action(test),
  );
}

async function test(flags: Flags): Promise<void> {
  const { site, env } = loadLeniently(flags);
  if (!env.alertUrl) throw new InputError(`DISPATCH_ALERT_URL is not set. Add it to ${site.envFile.path}.`);
  const text = labelled(site, `This is a test of the alerts, from ${hostname()}.`);
  const { status, body } = await postAlert(env.alertUrl, text).catch((error) => {
    throw new ExpectedError(`The message was not delivered: ${messageOf(error)}. Check DISPATCH_ALERT_URL.`);
  });
  answer(flags, { text, http_status: status, body }, () => [
    `The receiver answered HTTP ${status}${body ? `: ${quote(body)}` : ''}.`,
  ]);
}
