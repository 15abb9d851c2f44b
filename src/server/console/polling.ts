import { useEffect, useState } from 'preact/hooks';
import { MINUTE, SECOND } from '../../time/duration.ts';
import { Refusal, read } from './api.ts';

export interface Reading<T> {
  /** The last reply. It stays while another path is being read, so that the page does not blink. */
  data?: T | undefined;
  /** The path that `data` came from. */
  path?: string | undefined;
  /** Why `data` may no longer be true. */
  problem?: string | undefined;
}

const INTERVAL = 5 * SECOND;
/** After this long a reply is late. It is still waited for, since a slow link is better than none. */
const LATE_AFTER = 5 * SECOND;
const NO_ANSWER = 'The server does not answer.';

/** Makes every part of the page read its data again now. */
export function refresh(): void {
  dispatchEvent(new Event('refresh'));
}

/** Reads a route, and again a while after each reply. `once` is for data that no longer changes, or costs much. */
export function useReading<T>(path: string, pace: 'polled' | 'once' = 'polled'): Reading<T> {
  const [reading, setReading] = useState<Reading<T>>({});
  useEffect(() => {
    let request = new AbortController();
    let timer: number | undefined;
    const markStale = (problem: string) => setReading((last) => ({ ...last, problem }));
    const stop = () => {
      request.abort();
      clearTimeout(timer);
    };
    const poll = async () => {
      stop();
      // A hidden tab asks nothing, so it knows nothing when it is shown again.
      if (document.hidden) return markStale('Asking the server…');
      request = new AbortController();
      const { signal } = request;
      timer = window.setTimeout(markStale, LATE_AFTER, NO_ANSWER);
      try {
        setReading({
          path,
          data: await read<T>(path, AbortSignal.any([signal, AbortSignal.timeout(MINUTE)])),
        });
        if (pace === 'once') return clearTimeout(timer);
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refusal) setReading({ path, problem: error.message });
        else markStale(NO_ANSWER);
      }
      clearTimeout(timer);
      timer = window.setTimeout(poll, INTERVAL);
    };
    const listeners = new AbortController();
    for (const event of ['refresh', 'visibilitychange'])
      addEventListener(event, poll, { signal: listeners.signal });
    void poll();
    return () => {
      listeners.abort();
      stop();
    };
  }, [path, pace]);
  return reading;
}
