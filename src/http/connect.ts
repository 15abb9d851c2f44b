/** A new connection for each request: on a reused one, an API that has restarted looks like one that may have run. */
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';

const STOPPED = 'stopped before the request was sent';

const LOOPBACK = [
  { address: '127.0.0.1', family: 4 },
  { address: '::1', family: 6 },
];

/** `localhost` is never looked up, so no hosts file or resolver can send the token elsewhere. */
const findLoopback: LookupFunction = (_name, _options, callback) =>
  process.nextTick(callback, null, LOOPBACK);

/** Gives a socket that a request can be written to, TLS included. Any of the signals ends the attempt. */
export async function connectTo(url: URL, timeout: number, signals: AbortSignal[] = []): Promise<Socket> {
  const tls = url.protocol === 'https:' ? await import('node:tls') : undefined;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const options = {
    host,
    port: Number(url.port || (tls ? 443 : 80)),
    noDelay: true,
    ...(host === 'localhost' && { lookup: findLoopback }),
    ...(!isIP(host) && { servername: host }),
    autoSelectFamily: true,
    // Node would give up on an address after 250 ms. A handshake slower than this leaves no time for the reply.
    autoSelectFamilyAttemptTimeout: Math.ceil(timeout / 2),
  };
  refuseIfStopped(signals);
  const socket = tls ? tls.connect(options) : connect(options);
  const timer = setTimeout(() => socket.destroy(new Error(`no connection within ${timeout} ms`)), timeout);
  const unlisten = onAbort(signals, () => socket.destroy(new Error(STOPPED)));
  return new Promise<Socket>((resolve, reject) => {
    // The listener stays, since an error that nobody hears ends the process.
    socket.on('error', reject).once(tls ? 'secureConnect' : 'connect', () => resolve(socket));
  }).finally(() => {
    clearTimeout(timer);
    unlisten();
  });
}

export function refuseIfStopped(signals: AbortSignal[]): void {
  if (signals.some(({ aborted }) => aborted)) throw new Error(STOPPED);
}

/** Gives the way to stop listening. */
export function onAbort(signals: AbortSignal[], listener: () => void): () => void {
  for (const signal of signals) signal.addEventListener('abort', listener);
  return () => {
    for (const signal of signals) signal.removeEventListener('abort', listener);
  };
}
