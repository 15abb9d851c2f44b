/** The all-day events of an iCalendar file, as calendar programs really export them. */
import { messageOf } from '../errors/cause.ts';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { DAY, floorTo, MINUTE } from '../time/duration.ts';
import { isZone } from '../time/offsets.ts';
import { dateOf } from '../time/zone.ts';
import { type Entry, entriesOf, textOf, type Value } from './ics-file.ts';
import { dayNamedBy, parseLength, parseTime, type Time, wallIn } from './ics-times.ts';
import { type Budget, newBudget, type Recurrence, readRecurrence } from './recurrence.ts';

/** Whole days from a wall time on. */
export interface Occurrence {
  start: number;
  days: number;
}

export interface AllDayEvent {
  name: string;
  kind: 'day-off' | 'workday' | 'observance';
  /** The length of an occurrence that a rule gives. */
  days: number;
  rules: Recurrence[];
  /** The occurrences that are listed one by one. Its own is the first. */
  listed: Occurrence[];
  /** Starts that were deleted, or that another event of the file replaces. */
  excluded: Set<number>;
  excludingRules: Recurrence[];
  /** Whether it replaces an occurrence of another event. */
  isReplacement: boolean;
}

/** What is shared while one file is read. */
interface Reading {
  /** For times in UTC, where the file names no zone. */
  zone: string;
  /** By UID, the occurrences that other events replace. */
  replaced: Map<string, Value[]>;
  budget: Budget;
}

const LONGEST_RECURRING = 366;

/** The description's first words are the kind of day, as in "Observance - a day to …". */
const OBSERVANCE = /^((local|state|worldwide|united nations) )?(observances?|기념일)[ \t]*($|[\n.,:;(–-])/i;
/** In every language, Google follows that word with a line on where to hide observances. */
const GOOGLE_OBSERVANCE = /^.{1,40}\n.{0,200}Google.{0,100} > /;

export function allDayEventsOf(text: string, zone: string): AllDayEvent[] {
  const entries = entriesOf(text);
  const reading: Reading = { zone, replaced: new Map(), budget: newBudget() };
  for (const entry of entries) {
    const uid = textOf(entry, 'uid');
    const starts = entry.valuesOf('recurrence-id');
    if (!reading.replaced.get(uid)?.push(...starts)) reading.replaced.set(uid, starts);
  }
  return entries.flatMap((entry) => {
    const name = textOf(entry, 'summary').replace(/\s+/g, ' ').slice(0, 200) || 'day off';
    try {
      return readEvent(entry, name, reading) ?? [];
    } catch (error) {
      throw new InputError(`the event ${quote(name)}: ${messageOf(error)}`);
    }
  });
}

function readEvent(entry: Entry, name: string, reading: Reading): AllDayEvent | undefined {
  if (textOf(entry, 'status').toUpperCase() === 'CANCELLED') return undefined;
  const [typed] = entry.valuesOf('dtstart');
  if (!typed) throw new InputError('expected a DTSTART');
  const time = parseTime(typed.text, 'DTSTART');
  const zone = zoneOf(typed, time, entry.zone ?? reading.zone);
  const own = ownOccurrence(entry, typed, time, zone);
  if (!own) return undefined;
  const [replaces] = entry.valuesOf('recurrence-id');
  if (replaces?.parameters.range) {
    throw new InputError('RANGE=THISANDFUTURE is not read; end the series and start another');
  }

  const rulesOf = (property: string) =>
    entry.valuesOf(property).map(({ text }) => {
      if (own.days > LONGEST_RECURRING) throw new InputError('expected a recurring event of a year at most');
      // Its rule counts the days of UTC.
      if (own.start !== floorTo(time.wall, DAY))
        throw new InputError('expected a recurring event to start on a date or in a zone, found UTC');
      return readRecurrence(text, own.start, zone, reading.budget);
    });
  const replaced = replaces ? [] : (reading.replaced.get(textOf(entry, 'uid')) ?? []);
  const excluded = [...entry.valuesOf('exdate'), ...replaced].map(({ text }) =>
    dayNamedBy(parseTime(text, 'EXDATE or RECURRENCE-ID'), zone),
  );
  return {
    name,
    kind: kindOf(entry),
    days: own.days,
    rules: rulesOf('rrule'),
    listed: [own, ...entry.valuesOf('rdate').map(({ text }) => listedOccurrence(text, own.days, zone))],
    excluded: new Set(excluded),
    excludingRules: rulesOf('exrule'),
    isReplacement: replaces !== undefined,
  };
}

/** The zone in which the event's times in UTC are read. A date has none, and Outlook's names for zones are its own. */
function zoneOf({ type, parameters }: Value, { wall, kind }: Time, ofCalendar: string): string | undefined {
  if (kind === 'utc' && wall % DAY !== 0) return ofCalendar;
  if (kind === 'date' || type === 'date') return undefined;
  const named = kind === 'utc' ? 'UTC' : String(parameters.tzid);
  return isZone(named) ? named : undefined;
}

/** Undefined unless the event is marked as all-day, or lasts from midnight to midnight. */
function ownOccurrence(entry: Entry, typed: Value, time: Time, zone = 'UTC'): Occurrence | undefined {
  const isMarked =
    time.kind === 'date' ||
    typed.type === 'date' ||
    textOf(entry, 'x-microsoft-cdo-alldayevent').toUpperCase() === 'TRUE';
  const start = wallIn(time, zone);
  if (start % DAY !== 0) {
    if (!isMarked) return undefined;
    throw new InputError('expected an all-day event to start at midnight, as its date is in doubt otherwise');
  }
  const end = textOf(entry, 'dtend');
  const duration = textOf(entry, 'duration');
  let length = end ? wallIn(parseTime(end, 'DTEND'), zone) - start : 0;
  if (duration) length = parseLength(duration);
  // 23:59 is how people type the midnight at the end of a day.
  const isWholeDays = length > 0 && (length % DAY === 0 || length % DAY >= DAY - MINUTE);
  return isMarked || isWholeDays ? occurrenceOf(start, length) : undefined;
}

/** An RDATE is a start, or a period with an end or a duration of its own. */
function listedOccurrence(text: string, days: number, zone: string | undefined): Occurrence {
  const [from = '', to] = text.split('/');
  const time = parseTime(from, 'RDATE');
  const start = dayNamedBy(time, zone);
  if (to === undefined) return { start, days };
  if (/^\+?P/i.test(to)) return occurrenceOf(start, parseLength(to));
  const end = parseTime(to, 'RDATE');
  return occurrenceOf(start, wallIn(end, zone ?? 'UTC') - wallIn(time, zone ?? 'UTC'));
}

function occurrenceOf(start: number, length: number): Occurrence {
  if (length < 0) throw new InputError(`expected an end after the start ${dateOf(start)}`);
  // The end is not included, but exports often leave it out or repeat the start.
  return { start, days: Math.max(1, Math.ceil(length / DAY)) };
}

function kindOf(entry: Entry): AllDayEvent['kind'] {
  if (textOf(entry, 'x-apple-special-day').toUpperCase() === 'ALTERNATE-WORKDAY') return 'workday';
  const description = textOf(entry, 'description');
  const categories = entry.valuesOf('categories').map(({ text }) => text);
  const isObservance =
    [description, ...categories].some((text) => OBSERVANCE.test(text)) || GOOGLE_OBSERVANCE.test(description);
  return isObservance ? 'observance' : 'day-off';
}
