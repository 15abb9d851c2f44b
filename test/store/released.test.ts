import { copyFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { setUp, useDatabase } from '../support/fixtures.ts';
import { ROOT } from '../support/project.ts';

const database = useDatabase();
const STORES = `${ROOT}test/fixtures/stores`;

test.each(
  readdirSync(STORES).flatMap((release) => [
    [release, 'sqlite'],
    [release, 'mysql'],
  ]),
)('the store that %s wrote on %s opens whole, and goes on', async (release, engine) => {
  const read = (name) => readFileSync(`${STORES}/${release}/${name}`, 'utf8');
  const url = engine === 'mysql' ? await database.create() : undefined;
  const { project } = await setUp(read('dispatch.yaml'), { DISPATCH_STORE_URL: url });
  mkdirSync(project.path('.runtime'), { mode: 0o700 });
  if (url) await run(`${url}?multipleStatements=true`, read('mysql.sql'));
  else copyFileSync(`${STORES}/${release}/sqlite.db`, project.path('.runtime/dispatch.db'));

  const answers = JSON.parse(read(`${engine}.answers`));
  if (release === '1.0.0') {
    // It overlooked the owed slot, and named the day after the holiday.
    answers.list[1].next_run = '2026-03-10T10:03:00+09:00';
    // It also let a year from KASI remove the holidays of the bundled table.
    answers['calendar 2026'] = expect.arrayContaining(answers['calendar 2026']);
  }
  // A summary may have come to say more.
  for (const answer of Object.values(answers)) answer.summary &&= expect.stringContaining(answer.summary);
  const check = async () => {
    for (const [words, answer] of Object.entries(answers)) {
      expect({ [words]: await project.json(words, { at: '10:03:30' }) }).toMatchObject({ [words]: answer });
    }
  };
  await check();
  // Any command that writes brings the format up to date.
  expect((await project.run('hold -- true')).code).toBe(0);
  await check();
  expect(await project.tick('10:03:40')).toEqual(['a PASS ok', 'owed PASS ok', '한글 SKIP paused']);
});
