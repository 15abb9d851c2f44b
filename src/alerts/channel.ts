/** Where a message goes: to the webhook, or else to the log and cron's mail. */
import { floorTo, HOUR, MINUTE } from '../time/duration.ts';
import { type Post, postAlert } from './alerts.ts';
import { asPlainText } from './message.ts';

export type Mail = (text: string) => Promise<void>;

export function channelOf(address: string | undefined, mail: Mail, tickAt: number): Post {
  if (!address) return (text) => mail(asPlainText(text));
  const isOnTheHour = floorTo(tickAt, MINUTE) % HOUR === 0;
  return (text) =>
    postAlert(address, text).catch(async (error) => {
      // A webhook that has been revoked cannot say so itself. The message still waits for it.
      if (isOnTheHour) await mail(`DISPATCH_ALERT_URL has not taken this alert:\n${asPlainText(text)}`);
      throw error;
    });
}
