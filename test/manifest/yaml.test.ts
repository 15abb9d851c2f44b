import { expect, test } from 'vitest';
import { useProject } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

test("another program's LOG_STREAM or LOG_TOKENS does not make the parser print the manifest", async () => {
  const env = { LOG_STREAM: 'stdout', LOG_TOKENS: '1' };
  expect(await useProject([job('a')]).json('list', { env })).toMatchObject([{ name: 'a' }]);
});
