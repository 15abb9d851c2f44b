/** All that MySQL and PostgreSQL do differently for the store, besides their SQL. */
import type { Effect, Queries, Value } from './sql.ts';

export interface Driver {
  /** Resolves once logged in. `onLoss` is called when the session has ended, also in the middle of a query. */
  open(url: string, onLoss: (cause: unknown) => void): Promise<Session>;
  locksOf(url: string): AdvisoryLocks;
  /** For `doctor`: why a server that answers would take no write, even before it has the tables. */
  findObstacle(queries: Queries): Promise<Obstacle | undefined>;
  /** By the code of an error, what to do about it. */
  fixes: Record<string, string>;
}

export interface Session {
  /** Sets it up, so that the server frees its locks after 60 seconds of silence. It may refuse the server. */
  prepare(queries: Queries, connectAgain: ConnectAgain): Promise<void>;
  query(text: string, values: Value[]): Promise<Answer>;
  end(): void;
  destroy(): void;
}

export interface Answer extends Effect {
  rows: unknown[];
}

/** Lends `work` a second session, which has not been set up. */
export type ConnectAgain = <T>(work: (queries: Queries) => Promise<T>) => Promise<T>;

/** A lock belongs to the session that took it. Its subject is a lane, or the like. */
export interface AdvisoryLocks {
  /** It waits in line for `seconds`, which is 0 or 1. */
  take(queries: Queries, subject: string, seconds: number): Promise<boolean>;
  release(queries: Queries, subject: string): Promise<unknown>;
  isTaken(queries: Queries, subject: string): Promise<boolean>;
}

export interface Obstacle {
  message: string;
  fix: string;
}

/** Thrown by `prepare`. */
export class UnfitServerError extends Error {
  readonly fix: string;

  constructor({ message, fix }: Obstacle) {
    super(message);
    this.fix = fix;
  }
}
