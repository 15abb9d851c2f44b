/** Every time is shown in the manifest's zone, which the header names, whatever the browser's or the job's. */
import { Fragment } from 'preact';
import { useSite } from '../site.ts';

const COMMAND_OR_TIME = /(`[^`]+`|\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d)/;
/** By zone. Making one takes far longer than using it. */
const formats = new Map<string, Intl.DateTimeFormat>();

export function Time({ at }: { at: string | null | undefined }) {
  const words = useTimeInWords(at);
  if (!at) return <>–</>;
  return (
    <time dateTime={at} title={at}>
      {words}
    </time>
  );
}

export function useTimeInWords(at: string | null | undefined): string {
  const { timezone, checked_at } = useSite().overview;
  if (!at) return '';
  const wall = wallTimeOf(at, timezone);
  return `${dayOf(wall, checked_at)} ${clockOf(wall)}`;
}

/** The same instant as a job in another zone has it. */
export function OwnTime({ at, zone }: { at: string | null; zone: string }) {
  const { timezone, checked_at } = useSite().overview;
  if (!at || zone === timezone) return null;
  const wall = wallTimeOf(at, zone);
  return (
    <small>
      {dayOf(wall, checked_at)} {clockOf(wall)} in {zone}
    </small>
  );
}

/** The end of an interval. One at midnight is shown as the last day that is inside. */
export function Until({ at }: { at: string }) {
  const wall = wallTimeOf(at, useSite().overview.timezone);
  if (!wall.endsWith('00:00:00')) return <Time at={at} />;
  return (
    <>
      the end of <Day date={shiftDate(wall, 0, -1)} />
    </>
  );
}

export function Day({ date }: { date: string }) {
  return <time dateTime={date.slice(0, 10)}>{dayOf(date, useSite().overview.checked_at)}</time>;
}

/** A sentence of the server's, with its times and commands formatted. */
export function Words({ text }: { text: string }) {
  return (
    <>
      {text.split(COMMAND_OR_TIME).map((part, index) => (
        // `split` puts each match at an odd index.
        <Fragment key={index}>{index % 2 === 0 ? part : <CommandOrTime text={part} />}</Fragment>
      ))}
    </>
  );
}

function CommandOrTime({ text }: { text: string }) {
  if (text.startsWith('`')) return <code>{text.slice(1, -1)}</code>;
  // Someone's note may have a time that does not exist.
  return Number.isNaN(Date.parse(text)) ? text : <Time at={text} />;
}

/** As `2026-03-10 09:00:00`, which is how Swedes write it. */
export function wallTimeOf(at: string | number, timeZone: string): string {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  formats.set(timeZone, format);
  return format.format(new Date(at));
}

/** As `Tue 10 Mar`, with the year unless it is that of `today`. */
function dayOf(date: string, today: string): string {
  const [weekday, day, month, year] = new Date(date.slice(0, 10)).toUTCString().split(/,? /);
  return `${weekday} ${Number(day)} ${month}${year === today.slice(0, 4) ? '' : ` ${year}`}`;
}

export function clockOf(wall: string): string {
  return wall.slice(11, 19).replace(/:00$/, '');
}

/** A date some months and days on. Days past either end of a month roll over. */
export function shiftDate(date: string, months: number, days: number): string {
  const moved = new Date(date.slice(0, 10));
  moved.setUTCMonth(moved.getUTCMonth() + months, moved.getUTCDate() + days);
  return moved.toISOString().slice(0, 10);
}
