/** The token lives in this tab alone, and goes when it is closed. */
const KEY = 'dispatch-token';

/** The server answered with an error, whose message says what was done. After any other error, nobody knows. */
export class Refusal extends Error {}

let answeredAt = '';

/** When the last reply came, by the server's clock, which is the one that every other time is on. */
export function serverTime(): string {
  return answeredAt;
}

export function hasToken(): boolean {
  return sessionStorage.getItem(KEY) !== null;
}

export function signIn(token: string): void {
  sessionStorage.setItem(KEY, token);
}

export function signOut(why = ''): void {
  sessionStorage.removeItem(KEY);
  dispatchEvent(new CustomEvent('signed-out', { detail: why }));
}

export async function read<T>(path: string, signal: AbortSignal | null = null): Promise<T> {
  return (await request(path, { signal })).json();
}

export async function send<T>(method: string, path: string, body?: object): Promise<T> {
  return (await request(path, { method, body: body ? JSON.stringify(body) : null })).json();
}

/** A plain link could not carry the token. */
export async function download(path: string, fileName: string): Promise<void> {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(await (await request(path, {})).blob());
  link.download = fileName;
  link.click();
  URL.revokeObjectURL(link.href);
}

export function jobPath(name: string): string {
  return `scheduler/jobs/${encodeURIComponent(name)}`;
}

/** Empty values are left out. */
export function withQuery(path: string, values: Record<string, string | undefined>): string {
  const query = new URLSearchParams(
    Object.entries(values).filter((pair): pair is [string, string] => !!pair[1]),
  );
  return query.size > 0 ? `${path}?${query}` : path;
}

async function request(path: string, options: RequestInit): Promise<Response> {
  const response = await fetch(`/api/${path}`, {
    ...options,
    headers: {
      // A token is printable ASCII. Any other character would make `fetch` throw, and not be refused as wrong.
      authorization: `Bearer ${sessionStorage.getItem(KEY)?.replace(/[^ -~]/g, '?')}`,
      'content-type': 'application/json',
      'x-dispatch-source': 'console',
    },
  });
  answeredAt = new Date(response.headers.get('date') ?? Date.now()).toISOString();
  if (response.status === 401) signOut('That token is not accepted: it is wrong, or it was removed.');
  if (!response.ok) throw new Refusal((await response.json()).error.message);
  return response;
}
