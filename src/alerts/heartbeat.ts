import { ExpectedError } from '../errors/expected.ts';
import { send } from './send.ts';

export async function sendHeartbeat(address: string, tick: 'passed' | 'failed'): Promise<void> {
  const { body } = await send({
    url: tick === 'passed' ? new URL(address) : failureUrl(address),
    method: 'GET',
  });
  // Healthchecks answers 200 even to a ping that it drops.
  const [, dropped] = /^OK \((not found|rate limited)\)/.exec(body) ?? [];
  if (dropped) throw new ExpectedError(`the monitor answered "${dropped}"; check DISPATCH_HEARTBEAT_URL`);
}

function failureUrl(address: string): URL {
  const url = new URL(address);
  const isUptimeKuma = /\/api\/push\/[^/]+\/?$/.test(url.pathname);
  if (isUptimeKuma) {
    url.searchParams.set('status', 'down');
    // The address that it hands out says `msg=OK`.
    url.searchParams.set('msg', 'The tick failed; see dispatch status');
  } else {
    url.pathname = `${url.pathname.replace(/\/+$/, '')}/fail`;
  }
  return url;
}
