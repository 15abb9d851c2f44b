import type { HeldResponse } from './held-response.ts';

/** Settles when the handler has both settled and ended its response, or as soon as it fails. */
export async function awaitHandler(
  handler: (next: (error?: unknown) => void) => unknown,
  held: HeldResponse,
  responseTimeout: number,
): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      const next = (error?: unknown) => reject(error ?? new Error('it called next() instead of answering'));
      (async () => handler(next))().then(() => {
        // A callback handler returns long before it is done.
        const late = `it returned, and did not end its response within ${responseTimeout} ms`;
        timer = setTimeout(() => reject(new Error(late)), responseTimeout);
        held.ended.then(resolve);
      }, reject);
    });
  } finally {
    clearTimeout(timer);
  }
  held.check();
}
