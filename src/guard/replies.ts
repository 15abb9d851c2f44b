/** The answers that the guard gives in its own name. */
import type { ServerResponse } from 'node:http';
import { type EndedReceipt, HEADERS, type SkipWord } from '../http/guard-wire.ts';

export function skip(response: ServerResponse, result: SkipWord): void {
  response.setHeader(HEADERS.result, result);
  sendJson(response, 200, { ok: true, result });
}

export function refuse(response: ServerResponse, status: number, code: string): void {
  // The reply to a HEAD request has no body to carry the code.
  response.setHeader(HEADERS.error, code);
  sendJson(response, status, refusalOf(code));
}

export function replay(response: ServerResponse, { state, http_status, error_code }: EndedReceipt): void {
  response.setHeader(HEADERS.receipt, 'replay');
  const plain = state === 'passed' ? { ok: true } : {};
  sendJson(response, http_status, error_code === null ? plain : refusalOf(error_code));
}

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response.statusCode = status;
  response.setHeader('content-type', 'application/json; charset=utf-8');
  response.end(JSON.stringify(body));
}

function refusalOf(code: string) {
  return { ok: false, error: { error_code: code } };
}
