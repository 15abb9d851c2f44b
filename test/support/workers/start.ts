import { execa } from 'execa';
import { firstLine, ROOT, TOKEN } from '../project.ts';

/** One process of an API. It takes its settings as JSON, and prints its port. */
export async function startWorker(file, settings) {
  const program = file.endsWith('.py') ? ['python3', '-B'] : [process.execPath];
  const words = [...program.slice(1), ROOT + file, JSON.stringify({ token: TOKEN, ...settings })];
  const child = execa(program[0], words, { reject: false, stdin: 'ignore' });
  const port = Number(await firstLine(child));
  return {
    port,
    pid: child.pid,
    async kill() {
      child.kill('SIGKILL');
      await child;
    },
  };
}
