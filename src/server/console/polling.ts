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
const PATIENCE = 5 * SECOND;
const SILENCE = 'The server does not answer.';

/** Has everything on the page read again now. */
export function refresh(): void {
  dispatchEvent(new Event('refresh'));
}

/** Reads a route, and again a while after each reply. `once` is for what is over, or costs much. */
export function useReading<T>(path: string, pace: 'polled' | 'once' = 'polled'): Reading<T> {
  const [reading, setReading] = useState<Reading<T>>({});
  useEffect(() => {
    let turn = new AbortController();
    let timer: number | undefined;
    const doubt = (problem: string) => setReading((last) => ({ ...last, problem }));
    const stop = () => {
      turn.abort();
      clearTimeout(timer);
    };
    const poll = async () => {
      stop();
      // A hidden tab asks nothing, so it knows nothing when it is shown again.
      if (document.hidden) return doubt('Asking the server…');
      turn = new AbortController();
      const { signal } = turn;
      timer = window.setTimeout(doubt, PATIENCE, SILENCE);
      try {
        setReading({
          path,
          data: await read<T>(path, AbortSignal.any([signal, AbortSignal.timeout(MINUTE)])),
        });
        if (pace === 'once') return clearTimeout(timer);
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refusal) setReading({ path, problem: error.message });
        else doubt(SILENCE);
      }
      clearTimeout(timer);
      timer = window.setTimeout(poll, INTERVAL);
    };
    const life = new AbortController();
    for (const event of ['refresh', 'visibilitychange'])
      addEventListener(event, poll, { signal: life.signal });
    void poll();
    return () => {
      life.abort();
      stop();
    };
  }, [path, pace]);
  return reading;
}
