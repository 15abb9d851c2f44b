/** What a receipt keeps of a reply. */
import type { ServerResponse } from 'node:http';
import { HEADERS, isSuccess, skipWordOf } from '../http/guard-wire.ts';
import { errorMessageIn, parseFields, readRefusal } from '../http/refusal.ts';
import { type Failure, shownOf } from './failure.ts';
import type { Outcome } from './receipts/attempt.ts';

const MAX_NUMBERS = 16;
const MAX_MESSAGE = 300;
const MAX_CODE = 500;

type Fields = Record<string, unknown>;

/** The reply for what a handler returned. `{ ok: false }` fails, as it would in a reply. */
export function bodyOfValue(value: unknown): object {
  const { ok, result } = fieldsOf(value);
  if (ok === false) return value as object;
  return { ok: true, result: (ok === true && numbersOf(result)) || numbersOf(value) };
}

export function outcomeOfReply(response: ServerResponse, bytes: Buffer): Outcome {
  const status = Math.trunc(response.statusCode);
  if (!(status >= 100 && status <= 999)) throw new Error('it set a status that HTTP does not have');
  const text = new TextDecoder().decode(bytes);
  const body = parseFields(text) ?? {};
  const refusal = readRefusal(text);
  // A handler that skips in the guard's words has still used up its key, and has not passed.
  const code =
    skipWordOf(status, response.getHeader(HEADERS.result)) ?? (refusal && (refusal.errorCode ?? ''));
  const hasPassed = isSuccess(status) && code === undefined;
  return {
    state: hasPassed ? 'passed' : 'failed',
    http_status: status,
    error_code: cut(code, MAX_CODE),
    result: numbersOf(body.result),
    error_message: hasPassed ? null : cut(errorMessageIn(body), MAX_MESSAGE),
  };
}

export function outcomeOfFailure(failure: Failure): Outcome {
  const { status, code, message } = shownOf(failure);
  const error_message = cut(message, MAX_MESSAGE);
  return { state: 'failed', http_status: status, error_code: code, result: null, error_message };
}

/** Drivers give a count as a BigInt, which JSON does not have. */
function numbersOf(value: unknown): Record<string, number> | null {
  const numbers = Object.entries(fieldsOf(value))
    .map(([name, each]) => [name, typeof each === 'bigint' ? Number(each) : each])
    .filter(([, each]) => Number.isFinite(each));
  return numbers.length > 0 ? Object.fromEntries(numbers.slice(0, MAX_NUMBERS)) : null;
}

function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

function cut(text: string | undefined, length: number): string | null {
  return text === undefined ? null : [...text.slice(0, 2 * length)].slice(0, length).join('');
}
