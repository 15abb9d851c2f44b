import { cpSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { useProject } from '../support/fixtures.ts';
import { ROOT } from '../support/project.ts';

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
