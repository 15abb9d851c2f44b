/**
 * The seeded model: every feature and every fault together, against the guarantees. `story.ts` makes a story from a
 * seed, `play.ts` plays it on the product and keeps a log, and `oracle/` compares the two.
 */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';
import { startQuickDatabase } from '../../ops/demo/database.ts';
import { startPostgres } from '../../ops/demo/postgres.ts';
import { createProject, ROOT } from '../support/project.ts';
import { brokenSource } from './breaks.ts';

/** Nearly all that a story allocates is soon garbage. */
const YOUNG_HEAP = '--max-semi-space-size=64';

/** In memory, so that the hosts' files cost no disk. */
const TMPDIR = '/dev/shm';

/**
 * Plays stories on an engine, from `firstSeed` on: for a number of `seeds`, or until a number of `faults` have hit.
 * Each seed has a story for each of the `weathers`. `onStory` hears of each story, and of the summary so far.
 *
 * With the name of a `deliberateBreak`, the product is played with that fault in it, up to the first finding. With
 * `shrinks`, a story that has a finding also gives its `shortStory`.
 */
export async function runModel({ engine, deliberateBreak, onStory, ...order }) {
  const folder = createProject();
  const database = await { mysql: startQuickDatabase, postgres: startPostgres }[engine]?.();
  try {
    const worker = await bundleInto(folder, deliberateBreak);
    const variables = { DISPATCH_STORE_URL: await database?.create() };
    const wholeOrder = { ...order, variables, endsAtFinding: Boolean(deliberateBreak) };
    const options = { env: { TMPDIR }, stderr: 'inherit', buffer: false };
    const summary = { findings: [], counts: {}, faults: {}, seen: new Set() };
    for await (const line of execa(
      process.execPath,
      [YOUNG_HEAP, worker, JSON.stringify(wholeOrder)],
      options,
    )) {
      const story = JSON.parse(line);
      addTo(summary, story);
      onStory?.(story, summary);
    }
    return summary;
  } finally {
    await database?.remove();
    await folder.remove();
  }
}

/** Code that loads on demand takes a time of its own, which would reorder the steps. In a bundle it takes none. */
async function bundleInto(folder, deliberateBreak) {
  symlinkSync(join(ROOT, 'node_modules'), folder.path('node_modules'));
  const outfile = folder.path('worker.mjs');
  await build({
    entryPoints: [join(ROOT, 'test/model/worker.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    plugins: deliberateBreak ? [replacing(brokenSource(deliberateBreak))] : [],
  });
  return outfile;
}

function replacing({ path, contents }) {
  const load = (file) => (file.path === path ? { contents, loader: 'ts' } : undefined);
  return { name: 'break', setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, load) };
}

function addTo(summary, { seed, weather, findings, counts, faults, seen }) {
  summary.findings.push(...findings.map((text) => `seed ${seed}, ${weather}: ${text}`));
  for (const [name, count] of Object.entries({ stories: 1, faults: faults.length, ...counts }))
    summary.counts[name] = (summary.counts[name] ?? 0) + count;
  for (const fault of faults) summary.faults[fault] = (summary.faults[fault] ?? 0) + 1;
  for (const word of seen) summary.seen.add(word);
}
