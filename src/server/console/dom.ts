/** Elements are built, never parsed, so that no text can become markup. */
import type { RecordJson } from '../../record/json.ts';

export type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | boolean | undefined>;

export const SYMBOLS = { PASS: '✓', SKIP: '–', FAIL: '✕' } as const;

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes,
  ...children: Child[]
) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

/** `subject` tells a screen reader, and the focus after a refresh, which of many alike this one is. */
export function button(label: string, subject: string, onClick: () => unknown): HTMLButtonElement {
  const name = `${label} ${subject}`.trim();
  const element = h(
    'button',
    { type: 'button', 'aria-label': name, 'data-key': name, 'data-subject': subject },
    label,
  );
  element.addEventListener('click', onClick);
  return element;
}

export function field(label: string, control: HTMLElement): HTMLElement {
  return h('label', {}, h('span', {}, label), control);
}

/** Options are labels by value. */
export function select(name: string, options: [string, string][], chosen: string): HTMLSelectElement {
  return h(
    'select',
    { name, 'data-key': name },
    ...options.map(([value, label]) => h('option', { value, selected: value === chosen }, label)),
  );
}

/** Each cell carries its heading, which a narrow screen shows beside it. */
export function table(header: string[], rows: (Child | Child[])[][], whenEmpty: string): HTMLElement {
  if (rows.length === 0) return h('p', { class: 'muted' }, whenEmpty);
  const cell = (content: Child | Child[], column: number) =>
    h('td', { 'data-label': header[column] }, h('div', {}, ...[content].flat()));
  return h(
    'table',
    { class: 'records' },
    h('thead', {}, h('tr', {}, ...header.map((title) => h('th', { scope: 'col' }, title)))),
    h('tbody', {}, ...rows.map((row) => h('tr', {}, ...row.map(cell)))),
  );
}

export function small(text: string | null | undefined): Child {
  return text && h('small', {}, text);
}

export function outcomeOf({ outcome, reason }: RecordJson): HTMLElement {
  return h('span', { class: `badge ${outcome}` }, `${SYMBOLS[outcome]} ${outcome} ${reason}`);
}

/** In the zone that it was written in, and not the browser's. */
export function time(iso: string | null | undefined): Child {
  return iso ? h('time', { datetime: iso, title: iso }, iso.slice(0, 19).replace('T', ' ')) : '–';
}
