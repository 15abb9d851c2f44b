import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { isLocked } from '../../src/store/locks/file-lock.ts';
import { useProject } from '../support/fixtures.ts';

test('a process that asks whether a lane is held keeps nobody out, however busy it then is', async () => {
  const path = useProject().path('main.lock');
  const asking = isLocked(path, 'flock');
  // It blocks this thread, as a flood of requests would.
  const { status } = spawnSync('sh', ['-c', 'sleep 0.1; flock --wait 10 "$0" true', path]);
  await asking;
  expect(status).toBe(0);
});
