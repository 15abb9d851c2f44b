/** The CLI's own `main`, called in this process. That spares each command the start of a new one. */
import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { vi } from 'vitest';
import { main } from '../../src/cli/main.ts';
import { setUp } from './fixtures.ts';
import { BIN, ROOT, seoul } from './project.ts';

/** These depend on standard input, or on signals. */
const NEEDS_PROCESS = ['hold', 'serve', 'run'];

let isBusy = false;

/** As `setUp`, with a project that is `inProcess`. */
export async function setUpInProcess(...values) {
  const { api, project } = await setUp(...values);
  return { api, project: inProcess(project) };
}

/**
 * Changes `run`, and with it `json` and `tick`. A command still gets a process of its own if it needs one, if it is of
 * another release, or if it starts beside another. `start` always makes a process.
 */
export function inProcess(project) {
  const runInChild = project.run;
  project.run = (typed = [], options = {}) => {
    const words = typeof typed === 'string' ? typed.split(' ') : typed;
    // Only a process of its own reads the file that `setClock` writes.
    const needsProcess =
      (!options.at && existsSync(project.path('clock'))) ||
      words.some((word) => NEEDS_PROCESS.includes(word)) ||
      Object.keys(options).some((name) => !['at', 'env', 'cwd'].includes(name));
    return needsProcess || isBusy || project.bin !== BIN
      ? runInChild(words, options)
      : runHere(project.dir, words, options);
  };
  return project;
}

/** As `Promise.all`, but one after the other, so that no command needs a process of its own. */
export async function inTurn(items, ask) {
  const answers = [];
  for (const item of items) answers.push(await ask(item));
  return answers;
}

async function runHere(dir, words, { at, env, cwd = dir }) {
  const output = { stdout: '', stderr: '' };
  const capture = (name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text, onWritten) => {
      output[name] += text;
      onWritten?.();
      return true;
    });
  const spies = [
    capture('stdout'),
    capture('stderr'),
    vi.spyOn(process, 'exit').mockReturnValue(undefined),
    // A tick's handlers would keep this process from being stopped.
    vi.spyOn(process, 'on').mockReturnValue(process),
    ...(at ? [vi.spyOn(Date, 'now').mockReturnValue(seoul(at))] : []),
  ];
  const before = { cwd: process.cwd(), env: process.env };
  isBusy = true;
  process.chdir(cwd);
  process.env = {
    HOME: dir,
    LOGNAME: userInfo().username,
    PATH: `${ROOT}test/support/bin:/usr/bin:/bin`,
    ...env,
  };
  try {
    await main(words);
    return { code: process.exitCode ?? 0, stdout: output.stdout.trimEnd(), stderr: output.stderr.trimEnd() };
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.exitCode = undefined;
    process.env = before.env;
    process.chdir(before.cwd);
    isBusy = false;
  }
}
