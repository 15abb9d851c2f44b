import { EventEmitter, once } from 'node:events';
import { startApi } from './api.ts';
import { ROOT, seoul } from './project.ts';

/** Starts `dispatch run` at 10:00:20 on a clock that can be moved on. Its heartbeat tells when a tick has ended. */
export async function startRunner(project, words = [], options = {}) {
  const ends = new EventEmitter();
  const monitor = await startApi(({ url }, response) => {
    monitor.requests.length = 0;
    // The caller hangs up when it has read the reply.
    response.socket.once('close', () => ends.emit('end', url.endsWith('/fail') ? 'failed' : 'passed'));
    response.end();
  });
  project.setEnv({ DISPATCH_HEARTBEAT_URL: `${monitor.url}/beat` });
  const node = ['--require', `${ROOT}test/support/travel.cjs`];
  const child = project.start(['run', ...words], { from: '10:00:20', node, ipc: true, ...options });
  const output = { stdout: '', stderr: '' };
  for (const name in output) child[name]?.on('data', (chunk) => (output[name] += chunk));
  const exited = child.then(() => {
    monitor.stop();
    throw new Error(`it has exited: ${output.stderr}`);
  });
  exited.catch(() => {});

  const ended = async () => (await Promise.race([once(ends, 'end'), exited]))[0];
  const pass = (time) => child.send({ pass: typeof time === 'string' ? seoul(time) : time });
  return {
    child,
    output,
    pass,
    ended,
    first: ended(),
    /** Its counts of listeners and timers, once it is between two steps. */
    ask() {
      child.send({ ask: true });
      return child.getOneMessage();
    },
    jump: (time) => child.send({ jump: seoul(time) }),
    /** Lets time pass, and gives the heartbeat of the tick that comes. */
    tick(time) {
      pass(time);
      return ended();
    },
    records: () => output.stdout.split('\n').slice(0, -1).map(JSON.parse),
  };
}
