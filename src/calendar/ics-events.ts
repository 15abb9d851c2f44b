/** The all-day events of an iCalendar file, as calendar programs really export them. */
import { createRequire } from 'node:module';
import type ICAL from 'ical.js';
import { messageOf } from '../errors/cause.ts';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { DAY } from '../time/duration.ts';
import { addDays } from '../time/zone.ts';

export interface AllDayEvent {
  name: string;
  start: ICAL.Time;
  days: number;
  rules: ICAL.Recur[];
  /** Starts that are listed one by one, its own among them, in order. */
  listed: string[];
  /** Starts that were deleted, or that another event of the file replaces. */
  excluded: Set<string>;
}

export function allDayEventsOf(text: string): AllDayEvent[] {
  if (!/^\s*BEGIN:VCALENDAR/i.test(text)) {
    throw new InputError('expected an iCalendar file, which starts with BEGIN:VCALENDAR');
  }
  if (!/^END:VCALENDAR$/i.test(text.trimEnd().slice(-13))) {
    throw new InputError('the file is cut short, as it does not end with END:VCALENDAR; export it again');
  }
  const ical = loadIcal();
  // An empty RRULE stands for none.
  const parsed = ical.parse(text.replace(/\r\n?/g, '\n').replace(/^RRULE:[ \t]*\n(?![ \t])/gim, ''));
  const events = (typeof parsed[0] === 'string' ? [parsed] : (parsed as unknown[][])).flatMap((calendar) =>
    new ical.Component(calendar).getAllSubcomponents('vevent'),
  );
  const replaced = new Map<unknown, string[]>();
  for (const event of events.filter((each) => each.hasProperty('recurrence-id'))) {
    const uid = event.getFirstPropertyValue('uid');
    replaced.set(uid, [...(replaced.get(uid) ?? []), ...datesOf(event, 'recurrence-id')]);
  }
  return events.flatMap((event) => {
    const name = textOf(event, 'summary').replace(/\s+/g, ' ').slice(0, 200) || 'day off';
    const isReplacement = event.hasProperty('recurrence-id');
    const replacedStarts = isReplacement ? [] : (replaced.get(event.getFirstPropertyValue('uid')) ?? []);
    try {
      return readEvent(event, name, replacedStarts);
    } catch (error) {
      throw new InputError(`the event ${quote(name)}: ${messageOf(error)}`);
    }
  });
}

function readEvent(event: ICAL.Component, name: string, replaced: string[]): AllDayEvent | [] {
  if (textOf(event, 'status').toUpperCase() === 'CANCELLED') return [];
  const start = event.getFirstPropertyValue('dtstart') as ICAL.Time | null;
  if (!start) throw new InputError('expected a DTSTART');
  if (!isAllDay(event, start)) return [];
  if (event.getFirstProperty('recurrence-id')?.getParameter('range')) {
    throw new InputError('RANGE=THISANDFUTURE is not read; end the series and start another');
  }
  const [first = ''] = datesOf(event, 'dtstart');
  const [end = first] = datesOf(event, 'dtend');
  const duration = event.getFirstPropertyValue('duration') as ICAL.Duration | null;
  const length = duration ? duration.toSeconds() * 1000 : Date.parse(end) - Date.parse(first);
  if (length < 0) throw new InputError(`expected an end after the start ${first}`);
  return {
    name,
    start,
    // The end is not included, but exports often leave it out or repeat the start.
    days: Math.max(1, Math.ceil(length / DAY)),
    rules: event.getAllProperties('rrule').map((rule) => rule.getFirstValue() as ICAL.Recur),
    listed: [first, ...datesOf(event, 'rdate')].sort(),
    excluded: new Set([...datesOf(event, 'exdate'), ...replaced]),
  };
}

/** Outlook writes some as times, from midnight to midnight in the calendar's zone, and flags them. */
function isAllDay(event: ICAL.Component, start: ICAL.Time): boolean {
  if (start.isDate) return true;
  const isFlagged = textOf(event, 'x-microsoft-cdo-alldayevent').toUpperCase() === 'TRUE';
  if (isFlagged && start.hour + start.minute > 0) {
    throw new InputError('expected an all-day event to start at midnight, as its date is in doubt otherwise');
  }
  return isFlagged;
}

/** Read from the text, since ical.js would turn 30 February into March. */
function datesOf(event: ICAL.Component, property: string): string[] {
  return event
    .getAllProperties(property)
    .flatMap((each) => each.toJSON().slice(3))
    .map((value) => {
      const date = String(value).slice(0, 10);
      if (!Number.isNaN(Date.parse(date)) && addDays(date, 0) === date) return date;
      throw new InputError(`expected a real date in ${property.toUpperCase()}, found ${quote(date)}`);
    });
}

function textOf(event: ICAL.Component, property: string): string {
  return String(event.getFirstPropertyValue(property) ?? '').trim();
}

/** The configuration is read synchronously, so `import()` will not do. The bundle's `require` loads a chunk. */
function loadIcal(): typeof ICAL {
  const loaded =
    typeof require === 'function' ? require('ical.js') : createRequire(import.meta.url)('ical.js');
  const ical: typeof ICAL = loaded.default ?? loaded;
  // Exports write dates without VALUE=DATE.
  ical.design.strict = false;
  return ical;
}
