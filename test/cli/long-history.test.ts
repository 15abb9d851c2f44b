import { expect, test } from 'vitest';
import { setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';

test('a history of several pages is one list, or one table, with each record once', async () => {
  const names = Array.from({ length: 450 }, (_, index) => `job${index}`);
  const { project } = await setUpInProcess(names.map((name) => job(name)));
  expect(await project.json('history')).toEqual([]);
  await project.tick('2026-03-14 10:00:01');
  const newestFirst = names.toReversed();

  for (const limit of [400, 401, 1000]) {
    const records = await project.json(`history --limit ${limit}`);
    expect(records.map(({ job_name }) => job_name)).toEqual(newestFirst.slice(0, limit));
  }
  const [header, ...lines] = (await project.run('history --limit 1000')).stdout.split('\n');
  expect(lines.map((line) => line.slice(header.indexOf('JOB'), header.indexOf('TRIGGER')).trim())).toEqual(
    newestFirst,
  );
});
