/** A temporary folder with an env file, the example API, and the built CLI pointed at both. */
import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { shellCommand } from '../../src/errors/quote.ts';
import type { FenceOptions } from '../../src/guard/index.ts';
import { startExampleApi } from './example-api.ts';

export type Stage = Awaited<ReturnType<typeof setStage>>;

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export async function setStage(fence?: FenceOptions & { url: string }) {
  const dir = mkdtempSync(join(tmpdir(), 'dispatch-demo-'));
  process.on('exit', () => rmSync(dir, { recursive: true, force: true }));
  const envFile = join(dir, 'demo.env');
  const token = () => randomBytes(32).toString('hex');
  writeFileSync(envFile, `DEV_CRON_TOKEN=${token()}\nDISPATCH_API_TOKEN=${token()}\n`, { mode: 0o600 });
  const api = await startExampleApi({ envFile, env: {}, ...(fence ? { fence } : {}) });
  appendFileSync(envFile, `DEV_CRON_BASE_URL=${api.url}\nDEV_CRON_FENCE_URL=${fence?.url ?? ''}\n`);
  console.log(`The example API is on ${api.url}.`);

  const commandOf = (words: string[], manifest = 'development') => [
    process.execPath,
    'bin/dispatch',
    '--manifest',
    `manifests/${manifest}.yaml`,
    '--env',
    envFile,
    '--runtime-dir',
    join(dir, manifest),
    ...words,
  ];
  /** None of the caller's variables get through: one of them might name a real store. */
  const spawn = (words: string[], manifest?: string) => {
    const [node = '', ...rest] = commandOf(words, manifest);
    const env = { PATH: process.env.PATH, NO_COLOR: process.env.NO_COLOR };
    return execa(node, rest, {
      cwd: ROOT,
      env,
      extendEnv: false,
      stdout: 'inherit',
      stderr: 'inherit',
      reject: false,
    });
  };
  return {
    api,
    envFile,
    commandOf,
    spawn,
    /** Prints a command and runs it, and stops the demo if it does not end as the caption says. */
    async show(
      caption: string,
      words: string[],
      { exit = 0, manifest = 'development', shownAs = words } = {},
    ) {
      console.log(
        `\n# ${caption}\n$ ${shellCommand(['dispatch', '-m', `manifests/${manifest}.yaml`, ...shownAs])}`,
      );
      const { exitCode } = await spawn(words, manifest);
      if (exitCode !== exit) throw new Error(`expected exit code ${exit}, found ${exitCode}`);
    },
  };
}
