import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { ROOT, seoul } from './project.ts';

/** Runs the line that `install` put in a project's crontab, as cron would at a time. Gives what it left in cron.out. */
export async function cronTick(project, at) {
  const command = /^(?:\* ){5}(.*)$/m.exec(project.read('crontab'))[1];
  const { exitCode } = await execa('sh', ['-c', command], {
    cwd: '/',
    env: {
      PATH: '/usr/bin:/bin',
      NODE_OPTIONS: `--require "${ROOT}test/support/clock.cjs"`,
      TEST_CLOCK: String(seoul(at)),
    },
    extendEnv: false,
    reject: false,
  });
  return { code: exitCode, output: readFileSync(/>(\S+) 2>&1$/.exec(command)[1], 'utf8') };
}
