/** Earlier releases themselves, as referees of what must keep working and of how fast it was. */
import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { ROOT } from './project.ts';

const COMMITS = {
  '1.0.0': '0a65f3ba53554c8d96039fbc207ae661ff974a2e',
  '1.1.0': '3af7600c319dd56862e78a3db5b9ca406630f6dd',
};

/** Builds a release once from this repository's history, with the checkout's packages, and gives its folder. */
export async function buildRelease(version) {
  const commit = COMMITS[version];
  const dir = join(ROOT, `.cache/release-${version}`);
  if (existsSync(dir)) return dir;
  if ((await execa('git', ['cat-file', '-e', commit], { cwd: ROOT, reject: false })).failed) {
    throw new Error(
      `Release ${version} is built from commit ${commit}, which this checkout lacks. ` +
        'Use a full clone, or run: git fetch --unshallow',
    );
  }
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  // Built aside, so that a build that was cut short is not taken for a whole one.
  const draft = mkdtempSync(`${dir}-`);
  await execa('git', ['archive', commit], { cwd: ROOT }).pipe('tar', ['-x', '-C', draft]);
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
