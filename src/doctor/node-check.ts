import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import type { Variables } from '../env/env.ts';
import { realPath } from '../env/links.ts';
import type { Account } from '../install/crontab/table.ts';
import type { Paths } from '../install/installation.ts';
import { REBUILD_SQLITE } from '../store/engine/sqlite.ts';
import { SECOND } from '../time/duration.ts';
import { type Diagnosis, fail, ok, warn } from './check.ts';

/** How ticks are started. */
interface TickCommand {
  /** Its name in a message, such as `line`. */
  kind: string;
  paths: Paths | undefined;
  env: Variables;
  /** The command that installs it again. */
  install: string;
}

const CHECK_NODE = fileURLToPath(new URL('../../bin/check-node.js', import.meta.url));

const LOAD_SQLITE = `new (require('module').createRequire(process.argv[1])('better-sqlite3'))(':memory:');
for (const path of process.argv.slice(1)) fs.accessSync(path, fs.constants.R_OK)`;

/** Runs the Node that ticks run, as their user and with their variables. */
export async function checkNode(
  { kind, paths, env, install }: TickCommand,
  { name, uid, gid }: Account,
): Promise<Diagnosis> {
  const node = paths?.node ?? process.execPath;
  const asTick = execa({
    ...(uid === process.getuid?.() ? {} : { uid, gid }),
    cwd: '/',
    env,
    extendEnv: false,
    timeout: 20 * SECOND,
    reject: false,
  });
  const fault = /^Node \d.*/.exec((await asTick(node, [CHECK_NODE])).stderr ?? '');
  if (fault) return fail(fault[0], `install dispatch again under a supported Node, then run \`${install}\``);
  if (!paths) return warn(`not checked, since no ${kind} is installed`, install);
  const gone = [node, paths.binary].find((path) => !existsSync(path));
  if (gone) return fail(`the ${kind} runs ${gone}, which is gone, so no tick starts`, install);
  const { failed, stderr, code } = await asTick(node, [
    '-e',
    LOAD_SQLITE,
    realPath(paths.binary),
    paths.manifest,
  ]);
  if (!failed) return ok(`${node} loads SQLite`);
  const cause = /^\w*Error: .*/m.exec(stderr ?? '')?.[0] ?? code ?? 'it failed';
  return fail(
    `as ${name}, ${node} cannot load dispatch, so no tick starts: ${cause}`,
    `let ${name} read Node, dispatch and the manifest; ${REBUILD_SQLITE}`,
  );
}
