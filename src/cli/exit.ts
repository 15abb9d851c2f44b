import { BusyError, InputError } from '../errors/expected.ts';
import { flushed } from './output.ts';

export const EXIT = { done: 0, failed: 1, usage: 2, skipped: 3, busy: 75 } as const;

const PRECEDENCE: number[] = [EXIT.usage, EXIT.failed, EXIT.busy, EXIT.skipped];

export function exitCodeOf(error: unknown): number {
  if (error instanceof InputError) return EXIT.usage;
  return error instanceof BusyError ? EXIT.busy : EXIT.failed;
}

/** A socket to a server that has stopped answering must not keep a tick alive. */
export async function exit(): Promise<never> {
  await flushed();
  process.exit();
}

export function gravest(codes: number[]): number {
  return PRECEDENCE.find((code) => codes.includes(code)) ?? EXIT.done;
}

/** Aborts on SIGTERM or SIGINT, which then no longer end the process by themselves, or when `input` ends. */
export function stopSignal(input?: NodeJS.ReadStream): AbortSignal {
  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop.abort());
  input?.on('close', () => stop.abort());
  return stop.signal;
}
