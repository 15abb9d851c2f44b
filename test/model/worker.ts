/** Plays the stories from a seed on, and prints a line of JSON for each. `runModel` says what its order holds. */
import { withPlayer } from './play.ts';
import { storyOf, WEATHERS } from './story.ts';

const order = JSON.parse(process.argv[2]);
const { firstSeed = 1, seeds = Infinity, faults = Infinity, weathers = Object.keys(WEATHERS) } = order;

await withPlayer(order.variables, async (play) => {
  let faultsSoFar = 0;
  for (let seed = firstSeed; seed < firstSeed + seeds && faultsSoFar < faults; seed++) {
    for (const weather of weathers) {
      const story = storyOf(seed, weather);
      const result = await play(story);
      const [finding] = result.findings;
      const shortStory = finding && order.shrinks ? await shrink(play, story, finding) : undefined;
      console.log(JSON.stringify({ seed, weather, ...result, shortStory }));
      faultsSoFar += result.faults.length;
      if (finding && order.endsAtFinding) return;
    }
  }
});

/** Leaves out all the events that a kind of finding does not need. */
async function shrink(play, story, finding) {
  const [kind] = finding.split(/:| \[/);
  for (const size of [64, 32, 16, 8, 4, 2, 1, 1]) {
    for (let at = story.events.length - size; at >= 0; at -= size) {
      const shorter = { ...story, events: story.events.toSpliced(at, size) };
      const { findings } = await play(shorter);
      if (findings.some((each) => each.startsWith(kind))) story = shorter;
    }
  }
  return story;
}
