import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { ROOT, seoul } from './project.ts';

function commandOf(project) {
  return /^(?:\* ){5}(.*)$/m.exec(project.read('crontab'))[1];
}

function runLine(project, at) {
  return execa('sh', ['-c', commandOf(project)], {
    cwd: '/',
    env: {
      HOME: project.dir,
      PATH: '/usr/bin:/bin',
      NODE_OPTIONS: `--require "${ROOT}test/support/clock.cjs"`,
      TEST_CLOCK: String(seoul(at)),
    },
    extendEnv: false,
    reject: false,
    all: true,
  });
}

/** Runs the line that `install` put in a project's crontab, as cron would at a time. Gives what it left in cron.out. */
export async function cronTick(project, at) {
  const { exitCode } = await runLine(project, at);
  return { code: exitCode, output: readFileSync(/>(\S+) 2>&1$/.exec(commandOf(project))[1], 'utf8') };
}

/** The same, but it gives what cron would mail. */
export async function cronMail(project, at) {
  return (await runLine(project, at)).all;
}
