/** An iCalendar file. Each event is its lines, parted by `|`. */
export function icsOf(...events) {
  const lines = events.flatMap((event) => ['BEGIN:VEVENT', ...event.split('|'), 'END:VEVENT']);
  return ['BEGIN:VCALENDAR', 'VERSION:2.0', ...lines, 'END:VCALENDAR', ''].join('\r\n');
}

export function dayOff(date, name = 'closed') {
  return `DTSTART;VALUE=DATE:${date.replaceAll('-', '')}|SUMMARY:${name}`;
}
