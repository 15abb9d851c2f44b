import fc from 'fast-check';
import { expect, test } from 'vitest';
import { intervalOf, parseRange } from '../src/calendar/blackout.ts';
import { InputError } from '../src/errors/expected.ts';
import { readCalls } from '../src/import/calls.ts';
import { manifestOf } from '../src/import/manifest.ts';
import { inspectSource } from '../src/manifest/settings.ts';
import { parseYaml } from '../src/manifest/yaml.ts';
import { lintSchedule } from '../src/schedule/lint.ts';
import { parseSchedule } from '../src/schedule/schedule.ts';
import { nextSlot } from '../src/schedule/slots.ts';
import { scheduleInWords } from '../src/schedule/words.ts';
import { parseDuration } from '../src/time/duration.ts';

const NOW = Date.UTC(2026, 2, 10);
const noise = fc.string({ unit: 'binary', maxLength: 4 });
const piece = (words) => fc.oneof({ weight: 15, arbitrary: fc.constantFrom(...words) }, noise);
const soup = (words, maxLength, glue = '') =>
  fc.array(piece(words), { minLength: 1, maxLength }).map((all) => all.join(glue));

/** The only way to fail is an InputError, and enough of the input must get past it for the check to mean something. */
function fuzz(texts, check) {
  let accepted = 0;
  fc.assert(
    fc.property(texts, (text) => {
      try {
        check(text);
        accepted++;
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
      }
    }),
    { seed: 8, numRuns: 6000 },
  );
  expect(accepted).toBeGreaterThan(50);
}

test('schedules', () => {
  const odd = soup(
    [...'*?,-/#LW0157', '31', '60', 'mon', 'FEB', '2030', '99999999999999999999', '@daily', '10s'],
    4,
  );
  const field = fc.oneof({ weight: 4, arbitrary: fc.constantFrom('*', '*', '?', '1', '*/2') }, odd);
  fuzz(
    fc.array(field, { minLength: 1, maxLength: 8 }).map((fields) => fields.join(' ')),
    (text) => {
      const schedule = parseSchedule(text);
      lintSchedule(schedule);
      expect(scheduleInWords(schedule)).not.toBe('');
      expect(nextSlot({ schedule, timezone: 'America/New_York' }, NOW) ?? Infinity).toBeGreaterThan(NOW);
    },
  );
});

test('durations', () => {
  fuzz(soup([...'019smhd.- ', 'ms', '1e9', '999999999'], 4), (text) =>
    expect(parseDuration(text)).toSatisfy((ms) => Number.isInteger(ms) && ms >= 0),
  );
});

test('ranges', () => {
  const words = [
    '2026-03-08',
    '2026-02-30',
    '1970-01-01',
    '2199-12-31',
    '..',
    '..',
    'T02:30',
    ' 24:00',
    ':60',
    'Z',
    '+23:59',
    '-99',
  ];
  fuzz(soup(words, 5), (text) => {
    const { from, until } = intervalOf(parseRange(text, 'America/New_York'), 'America/New_York');
    expect(until).toBeGreaterThan(from);
  });
});

test('crontabs: what is imported is a valid manifest without the secret', () => {
  const words = [
    ...[
      'curl',
      'curl',
      'wget',
      'flock',
      'timeout',
      'sh',
      'root',
      '-c',
      '-s',
      '-X',
      'POST',
      '-d',
      '-m',
      '5',
      '--',
      '-',
      "'{}'",
      'null',
    ],
    ...[
      '"',
      "'",
      '\\',
      '%',
      '$(',
      ')',
      '`',
      ';',
      '&&',
      '|',
      '>',
      '2>&1',
      '#',
      '\n',
      '$URL/b',
      '$TOKEN',
      '-H "x: $TOKEN"',
    ],
    ...[
      'http://127.0.0.1:1/a',
      'localhost/한글?token=$TOKEN',
      'http://[',
      'localhost/$TOKEN',
      'localhost//',
      'localhost/%zz/..',
    ],
  ];
  const lines = fc.tuple(fc.constantFrom('curl $URL/a ', ''), soup(words, 6, ' '));
  fuzz(lines, (parts) => {
    const found = readCalls(`TOKEN=hunter2\nURL=http://127.0.0.1:1\n* * * * * ${parts.join('')}`);
    const manifest = manifestOf(found, 'production', 'UTC');
    expect(JSON.stringify(found) + manifest).not.toContain('hunter2');
    if (found.calls.length === 0) throw new InputError('nothing was converted');
    expect(
      inspectSource(parseYaml(manifest), { manifest: '/nonexistent/a.yaml' }, 'preview', {}).problems,
    ).toEqual([]);
  });
});

test.each(['"', '$(', '"$(', '(', "sh -c '", '\\', ' ', '$(()', '"$(a)', '#'])(
  'a crontab line of %j over and over ends',
  (text) => {
    const { calls, unconverted } = readCalls(`* * * * * nice "${text.repeat(4000 / text.length)}x`);
    expect([calls, unconverted.length]).toEqual([[], 1]);
  },
);
