import { setImmediate as turn } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

test("a handler that prints a line for each row finishes before the lane's next job starts", async () => {
  const { api, project } = await setUp([job('rows'), job('next')]);
  let rows = 0;
  api.handle = async ({ job }, response) => {
    if (job === 'next') return response.writeHead(rows === 2000 ? 200 : 409).end();
    for (; rows < 2000 && !response.destroyed; rows++) await turn(response.write('x'.repeat(1000)));
    response.end();
  };
  expect(await project.tick('10:00:01')).toEqual(['rows PASS ok', 'next PASS ok']);
});

test('a compressed reply is judged by what it says, and does not pass unread', async () => {
  const bodies = { no: gzipSync('{"ok":false}'), yes: gzipSync('{}'), torn: gzipSync('{}').subarray(0, 12) };
  const { api, project } = await setUp(Object.keys(bodies).map((name) => job(name)));
  api.handle = ({ job }, response) => response.setHeader('content-encoding', 'gzip').end(bodies[job]);
  expect(await project.tick('10:00:01')).toEqual([
    'no FAIL api-error',
    'yes PASS ok',
    'torn FAIL unexpected-reply',
  ]);
});

test('a job is called under a limit on address space', async () => {
  const { project } = await setUp([job('a')]);
  const under = ['sh', '-c', 'ulimit -v 4000000 && exec "$@"', 'sh'];
  expect(await project.tick('10:00:01', { under })).toEqual(['a PASS ok']);
});
