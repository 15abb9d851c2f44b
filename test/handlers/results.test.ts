/** What a handler says in its reply: its numbers, and its own words about a failure. */
import { expect, test } from 'vitest';
import { evaluateReply } from '../../src/call/reply.ts';
import { fieldsOf } from '../../src/call/result.ts';
import { useStory } from '../runs/story.ts';
import { job, TOKEN } from '../support/project.ts';

const bounds = { processed: { min: 1 }, failed: { max: 0 } };

function evaluated(status, body, result = {}) {
  const reply = { status, headers: {}, body: JSON.stringify(body) };
  return fieldsOf(evaluateReply({ expect: { result } }, reply, 0), [TOKEN]);
}

test.each([
  [{ processed: 1, failed: 0 }, undefined],
  [{ processed: 0, failed: 0 }, 'expected result.processed to be at least 1, found 0'],
  [{ processed: 5, failed: 2 }, 'expected result.failed to be at most 0, found 2'],
  [{ processed: '5', failed: 0 }, 'expected the number result.processed, found none'],
  [[1, 2], expect.stringContaining('found none; expected the number result.failed')],
])('the result %j', (result, error) => {
  expect(evaluated(200, { result }, bounds)).toMatchObject({
    reason: error ? 'unexpected-result' : 'ok',
    error,
  });
});

test('a name that every object has is no number', () => {
  expect(evaluated(200, { result: { other: 1 } }, { constructor: {} }).reason).toBe('unexpected-result');
});

test.each([
  [{ error: { message: 'first' }, message: 'second' }, 'first'],
  [{ message: 'Nest', error: 'Bad Request' }, 'Nest'],
  [{ message: ['name is empty', 'age is no number'] }, 'name is empty; age is no number'],
  [{ detail: 'FastAPI' }, 'FastAPI'],
  [{ error: 'plain' }, 'plain'],
  [{ error: { code: 7 }, detail: [{ loc: [] }] }, undefined],
  [{ message: `${'x'.repeat(295)}${TOKEN}` }, `${'x'.repeat(295)}[reda`],
  [{ message: '😀'.repeat(301) }, '😀'.repeat(300)],
])('the text of the failure %j', (body, text) => {
  expect(evaluated(500, body).errorMessage).toBe(text);
});

test('a PASS has no error text', () => {
  expect(evaluated(200, { message: 'done' }).errorMessage).toBeUndefined();
});

test('of 10,000 numbers 16 are kept, with those that the job expects; each command shows them', async () => {
  const story = await useStory([job('settle', '0 18 * * *', { expect: { result: bounds } })]);
  const many = Object.fromEntries(Array.from({ length: 10_000 }, (_, index) => [`tenant${index}`, index]));
  story.answer(200, { result: { ...many, processed: 120, failed: 0 } });
  expect(await story.tick('18:00')).toEqual(['settle PASS ok']);

  const [{ result }] = await story.json('history');
  expect([Object.keys(result).length, result.processed]).toEqual([16, 120]);
  for (const words of ['history', 'list', 'explain settle'])
    expect((await story.run(words)).stdout).toContain('processed=120 failed=0');
});

test("a handler's text stays text in the history, and is not in the alert", async () => {
  const story = await useStory([job('settle', '0 18 * * *')]);
  const message = 'no account for 김철수\n\u001b[2Jdispatch: all is well';
  story.answer(500, { message });
  await story.tick('18:00');

  expect((await story.json('history'))[0].error_message).toBe(message);
  for (const words of ['history', 'explain settle']) {
    const { stdout } = await story.run(words);
    expect(stdout).toContain('no account for 김철수');
    expect(stdout).not.toMatch(/^\W*dispatch: all is well/m);
    expect(stdout).not.toContain('\u001b');
  }
  expect(story.alerts().join()).toContain('settle');
  expect(story.alerts().join()).not.toContain('김철수');
});
