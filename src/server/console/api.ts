/** The token lives in this tab alone, and goes when it is closed. */
const KEY = 'dispatch-token';

export class SignedOut extends Error {}

export function hasToken(): boolean {
  return sessionStorage.getItem(KEY) !== null;
}

export function setToken(token: string | null): void {
  if (token === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, token);
}

export async function api<T>(path: string, method = 'GET', body?: object): Promise<T> {
  const token = sessionStorage.getItem(KEY) ?? '';
  // A header cannot hold anything else, and neither can a token.
  if (!/^[ -~]+$/.test(token)) throw new SignedOut();
  const response = await fetch(`/api/${path}`, {
    method,
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      'x-dispatch-source': 'console',
    },
    body: body ? JSON.stringify(body) : null,
  });
  if (response.status === 401) throw new SignedOut();
  const value = await response.json();
  if (!response.ok) throw new Error(value.error.message);
  return value;
}

export function jobPath(name: string): string {
  return `scheduler/jobs/${encodeURIComponent(name)}`;
}
