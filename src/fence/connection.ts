import { within } from '../time/clock.ts';

/** A mysql2 pool, with callbacks or with promises. */
export interface FencePool {
  getConnection(...parameters: never[]): unknown;
}

/** A connection that is ours until `release` or `destroy`. */
export interface Borrowed {
  query(sql: string): Promise<unknown>;
  /** Aborts when the connection is known to be gone. */
  lost: AbortSignal;
  release(): Promise<void>;
  destroy(): void;
}

type Callback<T> = (error: unknown, value: T) => void;

interface DriverConnection {
  query(options: object, callback?: Callback<unknown>): unknown;
  on(event: 'error', listener: (error: unknown) => void): unknown;
  removeListener(event: 'error', listener: (error: unknown) => void): unknown;
  release(): unknown;
  destroy(): void;
}

const INTEGER_TYPES = ['TINY', 'SHORT', 'INT24', 'LONG', 'LONGLONG'];

/** These override the pool's options, which may turn numbers into strings or nest the rows. */
const QUERY_OPTIONS = {
  rowsAsArray: true,
  nestTables: false,
  namedPlaceholders: false,
  typeCast(field: { type: string; string(): string | null }) {
    const text = field.string();
    return text !== null && INTEGER_TYPES.includes(field.type) ? Number(text) : text;
  },
};

/**
 * Takes a connection from the pool. Each wait ends after `timeout`. A query that timed out may still run, so
 * `destroy` must follow.
 */
export async function borrow(pool: FencePool, timeout: number): Promise<Borrowed> {
  const arrival = getConnection(pool);
  const { connection, style } = await within(timeout, arrival).catch((error) => {
    // The pool may yet hand over the connection that we gave up on.
    arrival.then((late) => late.connection.release()).catch(() => {});
    throw error;
  });

  const loss = new AbortController();
  const onError = (error: unknown) => loss.abort(error);
  // Without a listener, an error on the connection would crash the process.
  connection.on('error', onError);

  const send = async (options: object) => {
    loss.signal.throwIfAborted();
    if (style === 'promise') return ((await connection.query(options)) as unknown[])[0];
    return new Promise((resolve, reject) => {
      connection.query(options, (error, rows) => (error ? reject(error) : resolve(rows)));
    });
  };
  return {
    query: (sql) => within(timeout, send({ ...QUERY_OPTIONS, sql })),
    lost: loss.signal,
    async release() {
      await connection.release();
      connection.removeListener('error', onError);
    },
    destroy() {
      try {
        connection.destroy();
      } catch {
        // The failure that led here is the one to report.
      }
    },
  };
}

/** A callback pool calls back, and a promise pool ignores the callback. */
function getConnection(pool: FencePool) {
  return new Promise<{ connection: DriverConnection; style: 'callback' | 'promise' }>((resolve, reject) => {
    const callback: Callback<DriverConnection> = (error, connection) =>
      error ? reject(error) : resolve({ connection, style: 'callback' });
    const returned = pool.getConnection(callback as never);
    if (returned instanceof Promise)
      returned.then((connection) => resolve({ connection, style: 'promise' }), reject);
  });
}
