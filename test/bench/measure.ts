export const BARE_ENV = { env: { PATH: '/usr/bin:/bin' }, extendEnv: false, stdin: 'ignore' };

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

/**
 * The median milliseconds of each case, taken in turns so that all meet the same machine.
 * A case is `{ before?, run, after? }`, and only `run` is timed. The first round warms the file cache.
 */
export async function interleaved(rounds, cases) {
  const times = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    // A case is faster after one that used the same programs, so the order changes with each round.
    const inOrder = round % 2 === 0 ? Object.entries(cases) : Object.entries(cases).reverse();
    for (const [name, { before, run, after }] of inOrder) {
      await before?.();
      const start = performance.now();
      const result = await run();
      if (round > 0) times[name].push(performance.now() - start);
      await after?.(result);
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, percentile(values, 0.5)]));
}

/** The most memory that a case takes in a few runs. `caseOf` gets the words to run its command under. */
export async function peakMiB(rounds, caseOf) {
  const peaks = [];
  const { after, ...rest } = caseOf(['time', '-f', '%M']);
  await interleaved(rounds, {
    only: { ...rest, after: (result) => after(result) ?? peaks.push(result.stderr / 1024) },
  });
  return Math.max(...peaks);
}

export function report(what, value, limit, detail = '', direction = 'at most') {
  const holds = direction === 'at most' ? value <= limit : value >= limit;
  if (!holds) process.exitCode = 1;
  const shown = Number.isInteger(value) ? value : value.toFixed(2);
  console.log(
    `${holds ? 'ok  ' : 'MISS'}  ${what.padEnd(58)}${String(shown).padStart(7)}  (${direction} ${limit})  ${detail}`,
  );
}

export function reportRatio(what, ms, baseline, limit) {
  report(what, ms / baseline, limit, `${ms.toFixed(0)} ms / ${baseline.toFixed(0)} ms`);
}

/** A figure from a run that went wrong is worth nothing. */
export function must(holds, what) {
  if (!holds) throw new Error(`the benchmark is invalid: ${what}`);
}
