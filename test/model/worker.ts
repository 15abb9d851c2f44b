/** Plays stories from a seed on, until enough faults have landed or one breaks a promise. Each is a line of JSON. */
import { play } from './play.ts';
import { shrink } from './shrink.ts';
import { storyOf } from './story.ts';

const { seed: first, faults, variables, shrinks } = JSON.parse(process.argv[2]);

// A backfill gives up its lane by this clock, which must not depend on how fast the machine is.
let readings = 0;
performance.now = () => 70 * readings++;

for (let [seed, landed] = [first, 0]; landed < faults; seed++) {
  const { broken, ...counts } = await play(storyOf(seed), variables);
  const failure = broken.length > 0 ? { seed, findings: broken } : undefined;
  // Shown at once, since the other workers of a long run go on for many minutes.
  if (failure && shrinks)
    console.error(JSON.stringify({ seed, ...(await shrink(storyOf(seed), broken, variables)) }));
  console.log(JSON.stringify({ ...counts, failure }));
  if (failure) break;
  landed += counts.faults.length;
}
