/** Schedules in a form that only another system reads. Each is refused by name, with what to write here. */
import { messageOf } from '../errors/cause.ts';
import { quote } from '../errors/quote.ts';
import { isZone } from '../time/offsets.ts';
import { adviceForBoth, lintDayFields } from './both-days.ts';
import { isEveryDay, parseDayOfMonth, parseDayOfWeek } from './day-fields.ts';
import type { Pattern } from './pattern.ts';

type Parse = (text: string) => Pattern;

interface Form {
  pattern: RegExp;
  name: string;
  /** It throws if the schedule would be wrong in its own system too. */
  advise(match: string[], parse: Parse): string;
}

/** What Jenkins's H chooses from, in each of the five fields. */
const JENKINS_RANGES = ['0-59', '0-23', '1-28', '1-12', '0-6'];

const EVENTBRIDGE = 'an EventBridge expression, which has no seconds and ends with a year';

const FORMS: Form[] = [
  { pattern: /^(?:CRON_)?TZ=(\S*) ?(.*)$/i, name: 'a TZ= prefix', advise: adviseOnZone },
  { pattern: /^cron ?\( ?(.*?) ?\)$/i, name: EVENTBRIDGE, advise: adviseOnEventBridge },
  // Its ? stands where six fields that start with seconds have the hour or the month.
  {
    pattern: /^(\S+ \S+ (?:\? \S+ \S+|\S+ \S+ \?) \S+)$/,
    name: EVENTBRIDGE,
    advise: adviseOnEventBridge,
  },
  {
    pattern: /^rate ?\((\d+) ?(minute|hour|day)s?\)$/i,
    name: 'an EventBridge rate, which counts from when its rule was made',
    advise: ([, count, unit = ''], parse) =>
      `to count by the clock, ${write(`${count}${unit.charAt(0).toLowerCase()}`, parse)}`,
  },
  {
    pattern: /^(?=(?:.*[ ,])?H(?:[ ,/(]|$))(?:\S+ ){4}\S+$/,
    name: "Jenkins's H, which picks a value from the job's name",
    advise: adviseOnJenkins,
  },
  // Debian would read `5#3` as every Friday, which nobody who types it means.
  {
    pattern: /^\S+ \S+ (?:\S*[LW] \S+ \S+|L-\S+ \S+ \S+|\S+ \S+ \S*(?:L|#\S*))$/i,
    name: 'five fields with L, W or #, which need a field of seconds',
    advise: ([text = ''], parse) =>
      `if the first is the minute, ${write(`0 ${text.replaceAll('?', '*')}`, parse)}`,
  },
  {
    pattern: /^\S+ \S+ (?:\? \S+ \S+|\S+ \S+ \?)$/,
    name: 'five fields with ?, which a crontab does not have',
    advise: ([text = ''], parse) => `if the first is the minute, ${write(text.replaceAll('?', '*'), parse)}`,
  },
];

/** Why the text is refused, if it has one of these forms. */
export function explainForeign(text: string, parse: Parse): string | undefined {
  for (const { pattern, name, advise } of FORMS) {
    const match = pattern.exec(text);
    if (!match) continue;
    try {
      return `found ${name}; ${advise(match, parse)}`;
    } catch (error) {
      return `found ${name}; and ${messageOf(error)}`;
    }
  }
  return undefined;
}

/** Only what parses is suggested. */
function write(text: string, parse: Parse): string {
  parse(text);
  return `write "${text}"`;
}

function adviseOnZone([, zone = '', rest = '']: string[], parse: Parse): string {
  if (!isZone(zone)) throw new Error(`${quote(zone)} is no time zone`);
  const advice = `${write(rest, parse)} with \`schedule_policy: { timezone: ${zone} }\``;
  const fields = rest.split(' ');
  const { day } = parse(rest);
  // The prefix is often from Kubernetes, whose rule for the day fields is not Debian's.
  const warnings = fields.length === 5 && day.kind === 'both' ? lintDayFields(fields, day) : [];
  return [advice, ...warnings].join('; ');
}

/** With seconds in front it is Quartz's, whose weekday numbers it shares. */
function adviseOnEventBridge([, fields = '']: string[], parse: Parse): string {
  const count = fields.split(' ').length;
  if (count !== 6) throw new Error(`it needs 6 fields, not ${count}`);
  const zone = '`schedule_policy: { timezone: UTC }`, or with the zone that it has there';
  return `for the same times as in EventBridge, ${write(`0 ${fields}`, parse)} with ${zone}`;
}

function adviseOnJenkins([text = '']: string[], parse: Parse): string {
  const fields = text.split(' ').map((field, index) =>
    field.replace(/\bH\b(?:\((\d+-\d+)\))?(\/\d+)?/g, (_, own: string | undefined, step?: string) => {
      const range = own ?? JENKINS_RANGES[index] ?? '';
      if (!step) return range.replace(/-.*/, '');
      return !own && index < 2 ? `*${step}` : range + step;
    }),
  );
  const [, , day = '', , weekday = ''] = fields;
  const plain = write(fields.join(' '), parse);
  const days = parseDayOfMonth(day, 'spring');
  const week = parseDayOfWeek(weekday, 'NestJS');
  // Jenkins fires on days that match both day fields.
  const advice = isEveryDay(days) || isEveryDay(week) ? plain : adviceForBoth(['0', ...fields], days, week);
  return `to take the lowest value that it could pick, ${advice}`;
}
