/** The request of a heartbeat or an alert. Neither carries the token. */
import { ExpectedError } from '../errors/expected.ts';
import { exchangeOutside, type HttpReply, type Outgoing } from '../http/exchange.ts';
import { SECOND } from '../time/duration.ts';

/** The receiver's answer, if it is a 2xx. */
export async function send(request: Outgoing): Promise<HttpReply> {
  const reply = await exchangeOutside({ ...request, timeout: 3 * SECOND, maxBytes: 1024 });
  if (reply.status < 200 || reply.status >= 300) throw new ExpectedError(`HTTP ${reply.status}`);
  return reply;
}
