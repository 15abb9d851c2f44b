/** The model's scenarios of `npm run chaos`. They print as they go, and give their counts. */
import { BREAKS } from './breaks.ts';
import { runModel } from './model.ts';

const FAULTS_BETWEEN_LINES = 5000;

/** `SEED` plays one seed alone, and shows a finding's evidence. `SHRINK` then finds the events that it needs. */
export async function playInFull(engine) {
  const { FAULTS = 100_000, FIRST_SEED = 1, SEED, SHRINK, WEATHER } = process.env;
  const length = SEED
    ? { firstSeed: countIn(SEED), seeds: 1, shrinks: Boolean(SHRINK) }
    : { firstSeed: countIn(FIRST_SEED), faults: countIn(FAULTS) };
  const started = Date.now();
  let nextLineAt = FAULTS_BETWEEN_LINES;

  function onStory({ seed, weather, findings, evidence = [], shortStory }, summary) {
    for (const finding of findings) console.log(`      seed ${seed}, ${weather}: ${finding}`);
    if (SEED) for (const line of evidence) console.log(line);
    if (shortStory) console.log(JSON.stringify(shortStory));
    if (findings.length > 0 && !SEED)
      console.log(`      Play it alone: SEED=${seed} WEATHER=${weather} npm run chaos -- model-${engine}`);
    const { faults, stories } = summary.counts;
    if (faults < nextLineAt) return;
    nextLineAt += FAULTS_BETWEEN_LINES;
    const seconds = Math.round((Date.now() - started) / 1000);
    console.log(
      `      ${faults} faults in ${stories} stories, ${summary.findings.length} findings, ${seconds} s`,
    );
  }

  const { findings, counts, faults } = await runModel({
    engine,
    ...length,
    weathers: WEATHER?.split(','),
    onStory,
  });
  return { findings: findings.length, calls: counts.calls, faults: { ...counts, ...faults } };
}

/** Calm stories show a break soonest. */
export async function playBreaks() {
  let uncaught = 0;
  for (const deliberateBreak of Object.keys(BREAKS)) {
    const { findings } = await runModel({
      engine: 'sqlite',
      seeds: 1000,
      weathers: ['calm'],
      deliberateBreak,
    });
    // A process that only fails has not been caught by the oracle.
    const finding = findings.find((text) => !text.includes('a process failed'));
    if (!finding) uncaught++;
    console.log(`      ${deliberateBreak}: ${finding ?? 'NOT CAUGHT'}`);
  }
  return { uncaught, faults: { breaks: Object.keys(BREAKS).length } };
}

function countIn(text) {
  if (!/^\d+$/.test(text))
    throw new Error(`FAULTS, SEED and FIRST_SEED take a whole number, and not "${text}"`);
  return Number(text);
}
