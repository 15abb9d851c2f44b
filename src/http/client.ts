/** What an exchange needs from an HTTP library. */
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';

export interface Outgoing {
  url: URL;
  method: string;
  headers?: Record<string, string>;
  body?: string | undefined;
}

/** A reply whose body has not been read yet. */
export interface Incoming {
  status: number;
  headers: IncomingHttpHeaders;
  stream: Readable;
}

/**
 * Writes one request to an open socket, and gives the reply once its headers have come. If it throws instead of
 * rejecting, it has written nothing. It calls `cut` with an error that the reply's stream would not show.
 */
export type HttpClient = (
  socket: Socket,
  request: Outgoing,
  cut: (reason: Error) => void,
) => Promise<Incoming>;
