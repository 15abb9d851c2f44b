import { lintDayFields } from './both-days.ts';
import { FIELDS, type Field } from './fields.ts';
import type { Schedule } from './schedule.ts';

/** What is legal in a schedule but rarely meant. */
export function lintSchedule({ text, day }: Schedule): string[] {
  const parts = text.split(' ');
  if (parts.length < 5) return [];
  const fields: Field[] = [FIELDS.minute, FIELDS.hour, FIELDS.day, FIELDS.month, FIELDS.crontabWeekday];
  if (parts.length > 5) fields.unshift(FIELDS.second);

  const warnings = fields.flatMap((field, index) => lintField(parts[index] ?? '', field));
  if (parts.length === 5) warnings.push(...lintDayFields(parts, day));
  return warnings;
}

function lintField(text: string, field: Field): string[] {
  const items = text.split(',');
  if (items.length > 1 && items.includes('*')) {
    const meant = new Set(items.map((item) => (item === '*' ? String(field.min) : item)));
    return [
      `"${text}" fires every ${field.label}, since * already covers the rest; did you mean "${[...meant]}"?`,
    ];
  }
  const step = Number(/^(?:\*|0*)\/(\d+)$/.exec(text)?.[1] ?? 1);
  const size = field.max + 1;
  const isTimeOfDay = field === FIELDS.second || field === FIELDS.minute || field === FIELDS.hour;
  if (!isTimeOfDay || size % step === 0) return [];
  const values = Array.from({ length: Math.ceil(size / step) }, (_, index) => index * step);
  return [
    `"${text}" is not every ${step} ${field.label}s: it starts again at 0, so it fires at ${field.label} ${values.join(', ')}`,
  ];
}
