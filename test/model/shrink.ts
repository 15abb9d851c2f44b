import { play } from './play.ts';

/** Leaves out of a story all the events that its first finding does not need. */
export async function shrink(story, findings, variables) {
  const kindOf = (finding) => finding.split(' (')[0];
  const kind = kindOf(findings[0]);
  const tryOut = async (events) => {
    const { broken } = await play({ ...story, events }, variables);
    const isSame = broken.some((finding) => kindOf(finding) === kind);
    if (isSame) [story, findings] = [{ ...story, events }, broken];
    return isSame;
  };
  for (const size of [16, 8, 4, 2, 1, 1]) {
    for (let at = story.events.length - size; at >= 0; at -= size)
      await tryOut(story.events.toSpliced(at, size));
  }
  for (const [at, event] of story.events.entries()) {
    for (const list of ['blows', 'faults']) {
      for (const item of event[list] ?? []) {
        const rest = story.events[at][list].filter((each) => each !== item);
        await tryOut(story.events.with(at, { ...story.events[at], [list]: rest }));
      }
    }
  }
  return { findings, story };
}
