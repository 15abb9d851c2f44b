/** Release 1.0.0 itself, as the referee of what must keep working. */
import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { ROOT } from './project.ts';

const COMMIT = '0a65f3ba53554c8d96039fbc207ae661ff974a2e';

/** Builds it once from this repository's history, with the checkout's packages, and gives its folder. */
export async function buildFirstRelease() {
  const dir = join(ROOT, '.cache/release-1.0.0');
  if (existsSync(dir)) return dir;
  if ((await execa('git', ['cat-file', '-e', COMMIT], { cwd: ROOT, reject: false })).failed) {
    throw new Error(
      `Release 1.0.0 is built from commit ${COMMIT}, which this checkout lacks. ` +
        'Use a full clone, or run: git fetch --unshallow',
    );
  }
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  // Built aside, so that a build that was cut short is not taken for a whole one.
  const draft = mkdtempSync(`${dir}-`);
  await execa('git', ['archive', COMMIT], { cwd: ROOT }).pipe('tar', ['-x', '-C', draft]);
  symlinkSync('../../node_modules', join(draft, 'node_modules'));
  await execa(process.execPath, ['--import', 'tsx', 'ops/build/main.ts'], { cwd: draft });
  renameSync(draft, dir);
  return dir;
}

/** Puts a built release where the project's last one was, as an upgrade or a rollback does. */
export function deploy(project, release) {
  const app = project.path('app');
  rmSync(app, { recursive: true, force: true });
  for (const part of ['bin', 'dist', 'ops/cron'])
    cpSync(join(release, part), join(app, part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(app, 'node_modules'));
  project.bin = join(app, 'bin/dispatch');
}
