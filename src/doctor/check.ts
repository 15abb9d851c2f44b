import { messageOf } from '../errors/cause.ts';

export interface Diagnosis {
  status: 'ok' | 'warn' | 'fail';
  message: string;
  /** Null when there is nothing to fix, or the message says how. */
  fix: string | null;
}

export interface Check extends Diagnosis {
  check: string;
}

export function ok(message: string): Diagnosis {
  return { status: 'ok', message, fix: null };
}

export function warn(message: string, fix: string | null = null): Diagnosis {
  return { status: 'warn', message, fix };
}

export function fail(message: string, fix: string | null = null): Diagnosis {
  return { status: 'fail', message, fix };
}

/** A check that throws has failed, and the others go on. */
export async function runCheck(check: string, examine: () => Diagnosis | Promise<Diagnosis>): Promise<Check> {
  try {
    return { check, ...(await examine()) };
  } catch (error) {
    return { check, ...fail(messageOf(error)) };
  }
}
