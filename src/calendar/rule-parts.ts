/** Checks the parts of a recurrence rule, since the library passes over those that it cannot read. */
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';

interface Part {
  expected: string;
  accepts(value: string): boolean;
}

export const DAY_NAMES = ['SU', 'MO', 'TU', 'WE', 'TH', 'FR', 'SA'];
const DAY_NAME = `(${DAY_NAMES.join('|')})`;

const PARTS = {
  FREQ: matching('DAILY|WEEKLY|MONTHLY|YEARLY', 'a rule that recurs daily to yearly'),
  INTERVAL: matching('0*([1-9]\\d{0,2}|1000)', '1 to 1000'),
  COUNT: matching('0*[1-9]\\d*', '1 or more'),
  UNTIL: matching('.+', 'a date'),
  WKST: matching(DAY_NAME, 'a day such as MO'),
  BYDAY: listOf(matching(`([+-]?0?([1-9]|[1-4]\\d|5[0-3]))?${DAY_NAME}`, 'days such as MO or -1FR')),
  BYMONTH: listOf(matching('0?[1-9]|1[0-2]', '1 to 12')),
  BYMONTHDAY: positions(31),
  BYYEARDAY: positions(366),
  BYWEEKNO: positions(53),
  BYSETPOS: positions(366),
  // The lunar calendar that Node knows is a day off in some years, and no referee reads the others.
  RSCALE: matching('GREGORIAN', 'GREGORIAN; list the dates of another calendar one by one'),
  SKIP: matching('OMIT', 'OMIT; for the last day of a month, write BYMONTHDAY=-1'),
} satisfies Record<string, Part>;

export type RuleParts = { [Name in keyof typeof PARTS]?: string };

/** RFC 5545 says that an all-day event ignores them. */
const TIMES_OF_DAY = ['BYHOUR', 'BYMINUTE', 'BYSECOND'];

export function parseParts(text: string): RuleParts {
  const parts: RuleParts = {};
  for (const item of text.toUpperCase().replace(/\s/g, '').split(';').filter(Boolean)) {
    const [, typedName = '', value = ''] = /^([^=]*)=?(.*)$/.exec(item) ?? [];
    if (TIMES_OF_DAY.includes(typedName)) continue;
    const name = typedName as keyof RuleParts;
    if (!Object.hasOwn(PARTS, name) || name in parts)
      throw new InputError(`expected each part of a rule to be known and given once, found ${quote(item)}`);
    if (!PARTS[name].accepts(value))
      throw new InputError(`found ${quote(item)} in its rule, and expected ${PARTS[name].expected}`);
    parts[name] = [...new Set(value.split(','))].join(',');
  }
  checkTogether(parts);
  // They only say what holds anyway, and would make the library slow.
  const { RSCALE, SKIP, ...plain } = parts;
  return plain;
}

/** The standard forbids these, and programs read them differently. */
function checkTogether({ FREQ, BYDAY = '', BYWEEKNO, BYYEARDAY }: RuleParts): void {
  if (!FREQ) throw new InputError('expected a FREQ in its rule');
  const isShort = FREQ === 'DAILY' || FREQ === 'WEEKLY';
  if ((BYWEEKNO || BYYEARDAY) && FREQ !== 'YEARLY')
    throw new InputError(`expected FREQ=YEARLY with BYWEEKNO or BYYEARDAY, found FREQ=${FREQ}`);
  if (/\d/.test(BYDAY) && (isShort || BYWEEKNO))
    throw new InputError('expected a number in BYDAY only in a monthly or yearly rule, without BYWEEKNO');
}

function matching(source: string, expected: string): Part {
  const pattern = new RegExp(`^(${source})$`);
  return { expected, accepts: (value) => pattern.test(value) };
}

function listOf({ expected, accepts }: Part): Part {
  return { expected, accepts: (value) => value.split(',').every(accepts) };
}

/** They count from the start, or with a minus from the end. */
function positions(max: number): Part {
  return listOf({
    expected: `1 to ${max}, or -${max} to -1`,
    accepts: (value) => /^[+-]?\d+$/.test(value) && Number(value) !== 0 && Math.abs(Number(value)) <= max,
  });
}
