import { cpSync, renameSync, rmSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { setUp, useProject } from '../support/fixtures.ts';
import { brief, job, ROOT } from '../support/project.ts';
import { deploy } from '../support/release.ts';

/** Prints what the chunk exports, and whether V8 took bytecode for it. */
const LOAD = `
const { Script } = vm;
let taken;
vm.Script = function (...given) {
  const script = new Script(...given);
  taken = script.cachedDataRejected === false;
  return script;
};
const boot = require('./boot.js');
console.log(boot.loadChunk('./chunk.js'), taken);
if (process.env.SAVE) boot.saveBytecode();`;

test('bytecode is used for the text that it was made from, and after no edit of it', async () => {
  const project = useProject();
  cpSync(`${ROOT}dist/cli/boot.js`, project.path('boot.js'));
  const load = async (text, env) => {
    project.write('chunk.js', text);
    return (await execa(process.execPath, ['-e', LOAD], { cwd: project.dir, env })).stdout;
  };
  const text = 'module.exports = 12 + 30';
  expect([
    await load(text, { SAVE: '1' }),
    await load(text),
    await load(text.replace('+', '-')),
    await load(text.slice(0, -1)),
    await load(`${text}0`),
  ]).toEqual(['42 false', '42 true', '-18 false', '15 false', '312 false']);
});

test("the flags of cron's line need only the tick's bundle, and mean there what they mean in the whole CLI", async () => {
  const { project } = await setUp([job('a')]);
  deploy(project, ROOT);
  renameSync(project.path('dispatch.env'), project.path('other.env'));
  renameSync(project.path('dispatch.yaml'), project.path('other.yaml'));
  const tickIn = async (dir, more = '') => {
    const lines = [
      `-m other.yaml --env=other.env --runtime-dir ${dir} --once`,
      '--manifest absent.yaml --quiet',
    ];
    const results = await Promise.all(lines.map((line) => project.run(line + more, { at: '10:00:01' })));
    return [...results, brief(project.log(`${dir}/dispatch.log`))];
  };
  const whole = await tickIn('whole', ' --wait 50s');
  expect(whole).toMatchObject([{ code: 0 }, { code: 2 }, ['a PASS ok']]);

  rmSync(project.path('app/dist/cli/main.js'));
  expect(await tickIn('plain')).toEqual(whole);
  expect((await project.run('--quiet status')).stderr).toContain('cannot load');
});
