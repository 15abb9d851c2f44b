// Preloaded into `dispatch run`, so that a test need not wait for its minutes. The message `{ pass }` moves the clock
// and the timers on to an instant. `{ jump }` moves the clock alone, as a suspend or a new date does.
const [now, arm, disarm] = [Date.now, setTimeout, clearTimeout];
const timers = new Map();
let shift = 0;

Date.now = () => now() + shift;
globalThis.setTimeout = (work, ms, ...values) => {
  const fire = () => {
    clearTimeout(timer);
    work(...values);
  };
  const timer = arm(fire, ms);
  timers.set(timer, { fire, due: performance.now() + ms });
  return timer;
};
globalThis.clearTimeout = (timer) => {
  disarm(timers.get(timer)?.sooner);
  disarm(timer);
  timers.delete(timer);
};

process.on('message', ({ pass, jump, ask }) => {
  if (ask) {
    const emitters = [process, process.stdout, process.stderr];
    const counts = emitters.flatMap((each) => each.eventNames().map((name) => each.listenerCount(name)));
    return process.send({ listeners: counts.reduce((sum, count) => sum + count), timers: timers.size });
  }
  const span = (pass ?? jump) - Date.now();
  shift += span;
  if (pass === undefined) return;
  for (const each of timers.values()) {
    each.due -= span;
    disarm(each.sooner);
    each.sooner = arm(each.fire, each.due - performance.now());
  }
});
