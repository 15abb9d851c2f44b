/** Where both day fields are restricted, some systems fire on days that match both, and some on days that match either. */
import { isEveryDay } from './day-fields.ts';
import type { DayRule } from './days.ts';
import { FIELDS, type Field, formatField, formatWeekdays, parseField } from './fields.ts';

const NO_EQUIVALENT = 'there is no equivalent';

/** How to fire on days that match both. `fields` are six, and each rule is that of one day field. */
export function adviceForBoth(fields: string[], days: DayRule, week: DayRule): string {
  if (week.kind !== 'either') return NO_EQUIVALENT;
  const nth = days.kind === 'either' && weekOfMonth(days.days);
  if (nth && week.weekdays.length === 1) {
    const nthWeekday = `${formatWeekdays(week.weekdays)}#${nth}`;
    return `write "${fields.with(3, '*').with(5, nthWeekday).join(' ')}"`;
  }
  const names = week.weekdays.map((weekday) => formatWeekdays([weekday]).toLowerCase());
  const policy = `schedule_policy: { days: [${names.join(', ')}], roll: none }`;
  return `write "${fields.with(5, '*').join(' ')}" with \`${policy}\``;
}

/** How to fire on days that match either. Only five fields can say that. */
export function adviceForEither(fields: string[], days: DayRule, week: DayRule): string {
  const [second = '', minute = '', hour = '', day = '', month = ''] = fields;
  const isOnTheMinute = parseField(second, FIELDS.second, 'spring').join() === '0';
  if (!isOnTheMinute || week.kind !== 'either' || days.kind !== 'either') return NO_EQUIVALENT;
  // A leading * would make Debian want both.
  const dayList = asCrontab(day, FIELDS.day).replace(/^\*/, '1-31');
  const five = [
    asCrontab(minute, FIELDS.minute),
    asCrontab(hour, FIELDS.hour),
    dayList,
    asCrontab(month, FIELDS.month),
    formatWeekdays(week.weekdays),
  ];
  return `write "${five.join(' ')}"`;
}

/** The warnings on the day fields of a five-field schedule, whose rule is Debian's. */
export function lintDayFields(five: string[], rule: DayRule): string[] {
  if (!('days' in rule)) return [];
  const [, , day = '', , weekday = ''] = five;
  const fields = ['0', ...five];
  const days: DayRule = { kind: 'either', days: rule.days, weekdays: [] };
  const week: DayRule = { kind: 'either', days: [], weekdays: [...new Set(rule.weekdays)].sort() };
  if (rule.kind === 'either') {
    return [
      `both day fields are restricted, so cron fires on day ${day} and also on every weekday ${weekday}; ` +
        `for days that match both, ${adviceForBoth(fields, days, week)}`,
    ];
  }
  // Kubernetes counts a field as unrestricted only if it has a * with no step over 1.
  const hasStar = [day, weekday].some((text) => /(^|,)\*(\/0*1)?(,|$)/.test(text));
  if (hasStar || (isEveryDay(days) && isEveryDay(week))) return [];
  return [
    'as in Debian cron, it fires only on days that match both day fields, since one starts with *; ' +
      `to fire on days that match either, as in Kubernetes, ${adviceForEither(fields, days, week)}`,
  ];
}

/** 1 for the days 1 to 7, and so on up to 5 for the days 29 to 31. */
function weekOfMonth(days: number[]): number | undefined {
  const weeks = new Set(days.map((day) => Math.ceil(day / 7)));
  const [week] = weeks;
  return weeks.size === 1 && days.length === (week === 5 ? 3 : 7) ? week : undefined;
}

/** A crontab has no step without a range, such as `5/15`. */
function asCrontab(text: string, field: Field): string {
  const starred = text.replace(/^\//, '*/').replace(new RegExp(`^0*${field.min}/`), '*/');
  return /(^|,)\w*\//.test(starred) ? formatField(parseField(text, field, 'spring'), field) : starred;
}
