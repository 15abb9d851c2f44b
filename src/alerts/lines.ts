/** What a channel has yet to hear, a line for each piece of news. */
import type { AlertState, Item, Note, Topic } from '../record/alerts.ts';

export interface Line extends Note {
  item: Item;
  /** Lower ranks are sent first: what is open comes before what is over. */
  rank: number;
}

export function linesOf({ topics, losses, notes = [] }: AlertState): Line[] {
  return [
    ...topics.flatMap((topic) => lineOf(topic) ?? []),
    ...losses.filter(({ isUrgent }) => isUrgent).map((item) => ({ ...noteOfLoss(item), item, rank: 1 })),
    ...notes.map((item) => ({ ...item, item, rank: 5 })),
  ];
}

/** What no later comparison would find again. An open problem is left out, since any channel finds that by itself. */
export function notesLeftIn({ topics, losses, notes = [] }: AlertState): Note[] {
  const ended = topics.filter(({ ending }) => ending).flatMap((topic) => lineOf(topic) ?? []);
  return [...ended.map(({ item, rank, ...note }) => note), ...losses.map(noteOfLoss), ...notes];
}

function noteOfLoss({ jobId, words }: AlertState['losses'][number]): Note {
  return { event: 'opened', code: 'job-missed', jobId, words };
}

function lineOf(item: Topic): Line | undefined {
  const { unsent, code, jobId, words, ending } = item;
  const line = { item, code, jobId, words };
  if (unsent === 'opened') return { ...line, event: 'opened', rank: 0 };
  if (unsent === 'reminder') return { ...line, event: 'reminder', rank: 2 };
  if (unsent === 'flapping') return { ...line, event: 'flapping', rank: ending ? 3 : 0 };
  if (unsent === 'passed') return { ...line, event: 'over', rank: 3, ending };
  return unsent && ending && { ...line, event: 'closed', rank: 4, words: ending };
}
