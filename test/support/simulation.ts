/** Real ticks on a real store, in this process, with a clock that the test moves and calls that go nowhere. */
import { inspect, settingsOf } from '../../src/config/settings.ts';
import { createDispatcher } from '../../src/tick/dispatcher.ts';
import { runTick } from '../../src/tick/tick.ts';

export function settingsIn(project) {
  return settingsOf(inspect({ manifest: project.path('dispatch.yaml') }, 'operates', {}));
}

/** `send` stands in for the API. Ticks come one after another, so a lock has nobody to keep out. */
export async function simulateTick(settings, sql, time, send) {
  const lock = { sql, lost: new AbortController().signal, release: async () => {} };
  const dispatcher = createDispatcher({
    settings: () => settings,
    store: { sql, lock: async () => lock, holderOf: async () => undefined },
    clock: {
      now: () => time.now,
      async sleep(ms) {
        time.now += Math.max(0, ms);
      },
    },
    wait: 0,
    stop: new AbortController().signal,
    onEntry: async () => {},
    loadCaller: async () => ({ send, fenced: (attempts) => attempts() }),
  });
  await runTick(dispatcher, 'once');
  return dispatcher.entries;
}
