/** Words what is unsent, and packs it into a message that any receiver takes. */

import { type Env, secretsOf } from '../env/env.ts';
import { counting } from '../errors/counting.ts';
import { escapeControls } from '../errors/quote.ts';
import { redact } from '../errors/redact.ts';
import { sentenceOf } from '../health/finding.ts';
import type { Site } from '../manifest/site.ts';
import type { AlertState, Loss, Topic, Words } from '../record/alerts.ts';
import { formatInstant } from '../time/zone.ts';

export interface Message {
  text: string;
  /** What it covers. The rest waits for the next message. */
  items: Set<Topic | Loss>;
}

interface Line {
  item: Topic | Loss;
  rank: number;
  lead: string;
  words: Words;
  /** How it ended, when that is sent with it. */
  ending?: Words | undefined;
}

/** Discord's limit, which is the lowest. */
const MAX_MESSAGE = 2000;
const MAX_TEXT = 500;
const MAX_NAMES = 700;
/** From this many on, jobs of which the same is said share a line. */
const ALIKE = 3;

/** What is open comes before what has passed. Undefined when there is nothing to send. */
export function nextMessage(all: AlertState[], site: Site): Message | undefined {
  const lines = all.flatMap(linesOf).sort((a, b) => a.rank - b.rank);
  const texts: string[] = [];
  const items = new Set<Topic | Loss>();
  for (const group of grouped(lines)) {
    const text = labelled(site, wordGroup(group, site.timezone));
    if (texts.length > 0 && [...texts, text].join('\n').length > MAX_MESSAGE) break;
    texts.push(text);
    for (const { item } of group) items.add(item);
  }
  return texts.length > 0 ? { text: texts.join('\n'), items } : undefined;
}

/** A line as it is sent. Slack reads `<!channel>` as a mention, and its imitators read a bare `@channel`. */
export function labelled({ name, environment }: Site, line: string): string {
  const defused = `[${name}, ${environment}] ${line}`
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('@', '@\u200b')
    .replace(/\p{Cc}/gu, ' ');
  return clipped(escapeControls(defused), MAX_MESSAGE);
}

/** Undoes the escapes of `labelled`, for a reader that is no chat. */
export function asPlainText(text: string): string {
  return text
    .replaceAll('@\u200b', '@')
    .replaceAll('&gt;', '>')
    .replaceAll('&lt;', '<')
    .replaceAll('&amp;', '&');
}

/** A text that somebody else wrote must show no secret, and leave room for the run id and the command. */
export function cleaned(words: Words, env: Env): Words {
  return { ...words, text: clipped(redact(words.text, secretsOf(env)), MAX_TEXT) };
}

function linesOf({ topics, losses }: AlertState): Line[] {
  return [
    ...topics.flatMap((topic) => lineOf(topic) ?? []),
    ...losses
      .filter(({ isUrgent }) => isUrgent)
      .map((item) => ({ item, rank: 1, lead: '', words: item.words })),
  ];
}

function lineOf(item: Topic): Line | undefined {
  const { unsent, words, ending } = item;
  if (unsent === 'opened') return { item, rank: 0, lead: '', words };
  if (unsent === 'reminder') return { item, rank: 2, lead: 'Reminder: ', words };
  if (unsent === 'flapping')
    return { item, rank: ending ? 3 : 0, lead: 'Now flapping, and not told again until steady: ', words };
  if (unsent === 'passed') return { item, rank: 3, lead: 'Over now: ', words, ending };
  return unsent && ending && { item, rank: 4, lead: '', words: ending };
}

function* grouped(lines: Line[]): Generator<Line[]> {
  const groups = new Map<unknown, Line[]>();
  for (const line of lines) {
    const key = line.words.name ? [line.lead, line.words.text, line.ending?.text].join('\n') : line;
    if (!groups.get(key)?.push(line)) groups.set(key, [line]);
  }
  for (const group of groups.values()) {
    while (group.length >= ALIKE) {
      let room = MAX_NAMES;
      const end = group.findIndex((line) => {
        room -= nameOf(line).length + 2;
        return room < 0;
      });
      yield group.splice(0, end < 0 ? group.length : end);
    }
    for (const line of group) yield [line];
  }
}

function wordGroup(group: Line[], zone: string): string {
  const [{ lead, words, ending }] = group as [Line];
  const end = ending
    ? ` Then: ${sentenceOf(group.length > 1 ? { ...ending, name: 'each' } : ending, zone)}`
    : '';
  if (group.length === 1) return lead + sentenceOf(words, zone) + end;
  const { name, text, since, at, runId, command } = words;
  const time = since ?? at;
  const first = [
    time && `${since ? 'since' : 'at'} ${formatInstant(time, zone)}`,
    runId && `run ${runId}`,
    command && `\`${command}\``,
  ].filter(Boolean);
  const example = first.length > 0 ? ` For ${name}: ${first.join(', ')}.` : '';
  return `${lead}Each of ${counting(group.length, 'job')} ${text}. They are ${group.map(nameOf).join(', ')}.${example}${end}`;
}

function nameOf({ words: { name = '', slots } }: Line): string {
  return slots && slots > 1 ? `${name} (${slots} slots)` : name;
}

function clipped(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}
