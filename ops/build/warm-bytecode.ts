import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';

const MANIFEST = `
defaults:
  schedule_policy: { mode: always }
jobs:
  - { name: called, schedule: "*/1 * * * *", path: /, timeout: 5s }
  - name: skipped
    schedule: 1m
    path: /
    destructive: true
`;

const TICK = `
const boot = require('./dist/cli/boot.js');
process.on('exit', boot.saveBytecode);
boot.loadChunk('./main.js').main(process.argv.slice(1));`;

/** Runs one tick against a server of its own, to leave the bytecode of just what a tick needs. */
export async function warmBytecode(): Promise<void> {
  const server = createServer((_, response) => response.end('{}')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const dir = mkdtempSync(join(tmpdir(), 'dispatch-build-'));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  writeFileSync(join(dir, 'dispatch.yaml'), MANIFEST);
  writeFileSync(
    join(dir, 'dispatch.env'),
    `DEV_CRON_BASE_URL=${url}\nDEV_CRON_TOKEN=${crypto.randomUUID()}\nDISPATCH_ALERT_URL=${url}\n`,
    { mode: 0o600 },
  );
  const { failed, stderr } = await execa(
    process.execPath,
    ['-e', TICK, '--', '--quiet', '-m', join(dir, 'dispatch.yaml')],
    {
      env: { PATH: process.env.PATH },
      extendEnv: false,
      reject: false,
    },
  );
  server.close();
  rmSync(dir, { recursive: true });
  // A machine that only packs may have no compiled SQLite. The build is whole without the bytecode.
  if (failed)
    console.warn(`The tick that warms the bytecode failed, so ticks will start more slowly: ${stderr}`);
}
