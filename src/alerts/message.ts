/** Puts what is unsent into words, and packs those into a message that any receiver takes. */

import { type Env, secretsOf } from '../env/env.ts';
import { counting } from '../errors/counting.ts';
import { escapeControls } from '../errors/quote.ts';
import { redact } from '../errors/redact.ts';
import { fieldsOf, sentenceOf } from '../health/finding.ts';
import { groupBy } from '../lists/group-by.ts';
import type { Site } from '../manifest/site.ts';
import type { AlertEvent, AlertState, Item, Note, Words } from '../record/alerts.ts';
import { formatInstant } from '../time/zone.ts';
import type { Channel } from './channel.ts';
import { type AlertJson, withoutLinks, withoutMentions } from './formats.ts';
import { type Line, linesOf } from './lines.ts';

export interface Message {
  text: string;
  findings: AlertJson[];
  /** What it covers. The rest waits for the next message. */
  items: Set<Item>;
  /** What it is about. It stays the same while only the details of that change. */
  subject: string;
}

/** Discord's limit, which is the lowest. */
const MAX_MESSAGE = 2000;
const MAX_TEXT = 500;
const MAX_NAMES = 700;
/** From this many on, jobs with the same text share a line. */
const ALIKE = 3;

const LEADS: Partial<Record<AlertEvent, string>> = {
  reminder: 'Reminder: ',
  flapping: 'Now flapping, and not alerted again until steady: ',
  over: 'Over now: ',
};

/** Undefined when there is nothing to send. */
export function nextMessage(all: AlertState[], site: Site, channel: Channel): Message | undefined {
  const waiting = all.flatMap(linesOf).sort((a, b) => a.rank - b.rank);
  const texts: string[] = [];
  const lines: Line[] = [];
  for (const group of grouped(waiting.map((line) => fitFor(channel, line)))) {
    const text = labelled(site, channel, textOfGroup(group, site.timezone));
    if (texts.length > 0 && [...texts, text].join('\n').length > MAX_MESSAGE) break;
    texts.push(text);
    lines.push(...group);
  }
  if (lines.length === 0) return undefined;
  return {
    text: texts.join('\n'),
    findings: lines.map((line) => jsonOf(line, site, channel)),
    items: new Set(lines.map(({ item }) => item)),
    subject: `${waiting.length} ${lines.map(({ event, code, jobId }) => [event, code, jobId]).join(' ')}`,
  };
}

/** A text that somebody else wrote must show no secret, and leave room for the run id and the command. */
export function cleaned(words: Words, env: Env, length = MAX_TEXT): Words {
  const secrets = secretsOf(env);
  const text = clipped(redact(words.text, secrets), length);
  return { ...words, text, errorMessage: words.errorMessage && redact(words.errorMessage, secrets) };
}

/** A failure's own text is left out only now, so that a change of `with_errors` holds for what is waiting too. */
function fitFor({ withErrors }: Channel, line: Line): Line {
  return withErrors ? line : { ...line, words: { ...line.words, errorMessage: undefined } };
}

function labelled({ name, environment }: Site, channel: Channel, line: string): string {
  return asLine(`[${name}, ${environment}] ${line}`, channel);
}

function asLine(text: string, { format }: Channel): string {
  return clipped(escapeControls(withoutMentions(text, format).replace(/\p{Cc}/gu, ' ')), MAX_MESSAGE);
}

function jsonOf(line: Line, { timezone }: Site, channel: Channel): AlertJson {
  const { event, code, words } = line;
  const message = asLine(textOfGroup([line], timezone), channel);
  return {
    event,
    code,
    ...fieldsOf(words, timezone),
    message,
    error_message: words.errorMessage,
    result: words.result,
  };
}

function* grouped(lines: Line[]): Generator<Line[]> {
  const groups = groupBy(lines, (line) => {
    const { event, words, ending, item } = line;
    // One job can have several notes, and would be counted as several jobs.
    const isShared = words.name && !('event' in item);
    return isShared ? [event, words.text, words.errorMessage, ending?.text].join('\n') : line;
  });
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

function textOfGroup(group: Line[], zone: string): string {
  const [line] = group as [Line];
  const lead = LEADS[line.event] ?? '';
  const words = unlinked(line.words);
  const ending = line.ending && unlinked(group.length > 1 ? { ...line.ending, name: 'each' } : line.ending);
  const end = ending ? ` Then: ${sentenceOf(ending, zone)}` : '';
  if (group.length === 1) return lead + sentenceOf(words, zone) + end;
  const { name, text, errorMessage, since, at, runId, command } = words;
  const time = since ?? at;
  const first = [
    time && `${since ? 'since' : 'at'} ${formatInstant(time, zone)}`,
    runId && `run ${runId}`,
    command && `\`${command}\``,
  ].filter(Boolean);
  const shared = sentenceOf({ name: `Each of ${counting(group.length, 'job')}`, text, errorMessage }, zone);
  const example = first.length > 0 ? ` For ${name}: ${first.join(', ')}.` : '';
  return `${lead}${shared} They are ${group.map(nameOf).join(', ')}.${example}${end}`;
}

function unlinked(words: Words): Words {
  const { text, errorMessage } = words;
  return { ...words, text: withoutLinks(text), errorMessage: errorMessage && withoutLinks(errorMessage) };
}

function nameOf({ words: { name = '', slots } }: Note): string {
  return slots && slots > 1 ? `${name} (${slots} slots)` : name;
}

function clipped(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}
