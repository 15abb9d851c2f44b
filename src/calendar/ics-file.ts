/** The events of an iCalendar file, with their dates and rules left as they were written. */
import { createRequire } from 'node:module';
import type ICAL from 'ical.js';
import { InputError } from '../errors/expected.ts';
import { isZone } from '../time/offsets.ts';

/** The jCal form of RFC 7265, which ical.js gives. */
type Property = [name: string, parameters: Record<string, unknown>, type: string, ...values: unknown[]];
type Component = [name: string, properties: Property[], components: Component[]];

export interface Value {
  text: string;
  /** What its VALUE parameter says, in lower case, or else the property's default. */
  type: string;
  parameters: Record<string, unknown>;
}

export interface Entry {
  /** The zone that its calendar names, if it names one. */
  zone: string | undefined;
  valuesOf(property: string): Value[];
}

export function entriesOf(text: string): Entry[] {
  // An editor may leave blanks at the end of a line, or on a line of their own.
  const lines = unfold(text).split(/[\r\n]/);
  const clean = lines.map((line) => line.trim()).filter(Boolean);
  if (!/^BEGIN:VCALENDAR/i.test(clean[0] ?? '')) {
    throw new InputError('expected an iCalendar file, which starts with BEGIN:VCALENDAR');
  }
  if (!/^END:VCALENDAR$/i.test(clean.at(-1) ?? '')) {
    throw new InputError('the file is cut short, as it does not end with END:VCALENDAR; export it again');
  }
  // Files that were joined give a list of calendars.
  const parsed = loadIcal().parse(clean.join('\n'));
  const calendars = (typeof parsed[0] === 'string' ? [parsed] : parsed) as Component[];
  return calendars.flatMap(([, own, components]) => {
    const zone = valuesIn(own, 'x-wr-timezone').find(({ text }) => isZone(text))?.text;
    return components
      .filter(([name]) => name === 'vevent')
      .map(([, properties]) => ({ zone, valuesOf: (name: string) => valuesIn(properties, name) }));
  });
}

/** Joins each line that starts with a blank to the one before, even across empty lines. */
export function unfold(text: string): string {
  return text.replace(/(?<![\r\n])[\r\n]+[ \t]/g, '');
}

export function textOf(entry: Entry, property: string): string {
  return entry.valuesOf(property)[0]?.text ?? '';
}

/** An empty value, as in `RRULE:`, stands for none. */
function valuesIn(properties: Property[], wanted: string): Value[] {
  return properties
    .filter(([name]) => name === wanted)
    .flatMap(([, parameters, type, ...values]) =>
      values.map((value) => ({ text: String(value).trim(), type, parameters })),
    )
    .filter(({ text }) => text !== '');
}

/** The configuration is read synchronously, so `import()` will not do. The bundle's `require` loads a chunk. */
function loadIcal(): typeof ICAL {
  const loaded =
    typeof require === 'function' ? require('ical.js') : createRequire(import.meta.url)('ical.js');
  const ical: typeof ICAL = loaded.default ?? loaded;
  // Its own readings turn 30 February into March, and drop the parts of a rule that they do not know.
  Object.assign(ical.design.icalendar.value, { date: {}, 'date-time': {}, period: {}, recur: {} });
  return ical;
}
