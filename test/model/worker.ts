/** Plays stories from a seed on, until enough faults have landed or a deliberate break is caught. Each is a line of JSON. */
import { play } from './play.ts';
import { shrink } from './shrink.ts';
import { storyOf } from './story.ts';

const { seed: first, faults, variables, isBroken } = JSON.parse(process.argv[2]);

// A backfill gives up its lane by this clock, which must not depend on how fast the machine is.
let readings = 0;
performance.now = () => 70 * readings++;

for (let [seed, landed] = [first, 0]; landed < faults; seed++) {
  const { broken, ...counts } = await play(storyOf(seed), variables);
  const failure = broken.length > 0 ? { seed, findings: broken } : undefined;
  // Shown at once, since a long run goes on for many minutes.
  if (failure && !isBroken)
    console.error(JSON.stringify({ seed, ...(await shrink(storyOf(seed), broken, variables)) }));
  console.log(JSON.stringify({ ...counts, failure }));
  if (failure && isBroken) break;
  landed += counts.faults.length;
}
