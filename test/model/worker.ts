/** Plays `count` stories from a seed on, and prints a line of JSON for each. Under a break, it ends at the first finding. */
import { play } from './play.ts';
import { storyOf } from './story.ts';

const { firstSeed, count, variables, isBroken } = JSON.parse(process.argv[2]);

// A backfill gives up its lane by this clock, which must not depend on how fast the machine is.
let readings = 0;
performance.now = () => 70 * readings++;

for (let seed = firstSeed; seed < firstSeed + count; seed++) {
  const { log, findings, seen } = await play(storyOf(seed), variables);
  const counts = { processes: log.processes.length, calls: log.calls.length };
  console.log(JSON.stringify({ seed, findings, seen, faults: log.faults, ...counts }));
  if (findings.length === 0) continue;
  if (isBroken) break;
  // Shown at once, since a long run goes on for many minutes.
  console.error(JSON.stringify({ seed, findings, story: await shrink(storyOf(seed), findings[0]) }));
}

/** Leaves out all the events that a kind of finding does not need. */
async function shrink(story, finding) {
  const [kind] = finding.split(/:| \[/);
  for (const size of [16, 8, 4, 2, 1, 1]) {
    for (let at = story.events.length - size; at >= 0; at -= size) {
      const shorter = { ...story, events: story.events.toSpliced(at, size) };
      const { findings } = await play(shorter, variables);
      if (findings.some((each) => each.startsWith(kind))) story = shorter;
    }
  }
  return story;
}
