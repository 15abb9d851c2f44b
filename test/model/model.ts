/**
 * The seeded model: everything that can go wrong, together, against all eight promises. `story.ts` makes a story
 * from a seed, `play.ts` plays it, and `oracle.ts` judges it.
 */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';
import { run, startDatabase } from '../../ops/demo/database.ts';
import { createProject, ROOT } from '../support/project.ts';
import { brokenSource } from './breaks.ts';

/**
 * Plays stories on an engine until `faults` have landed. A worker starts from each of the `seeds`. With the name of
 * a `deliberateBreak`, the product is played with that in it.
 */
export async function runModel(engine, faults, seeds, deliberateBreak) {
  const folder = createProject();
  const database = engine === 'mysql' ? await startDatabase() : undefined;
  try {
    // No simulated crash loses what the server has yet to write.
    if (database) await run(database.url, 'SET GLOBAL innodb_flush_log_at_trx_commit = 0');
    const worker = await bundleInto(folder, deliberateBreak);
    const playFrom = async (seed) => {
      const variables = { DISPATCH_STORE_URL: await database?.create() };
      const order = JSON.stringify({
        seed,
        faults: faults / seeds.length,
        variables,
        isBroken: Boolean(deliberateBreak),
      });
      const { stdout } = await execa(process.execPath, [worker, order], { lines: true, stderr: 'inherit' });
      return stdout.map((line) => JSON.parse(line));
    };
    return summaryOf((await Promise.all(seeds.map(playFrom))).flat());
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
    ...{ outfile, bundle: true, platform: 'node', format: 'esm', packages: 'external' },
    plugins: deliberateBreak ? [replacing(brokenSource(deliberateBreak))] : [],
  });
  return outfile;
}

function replacing({ path, contents }) {
  const load = (file) => (file.path === path ? { contents, loader: 'ts' } : undefined);
  return { name: 'break', setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, load) };
}

function summaryOf(stories) {
  const all = (field) => stories.flatMap((story) => story[field] ?? []);
  const sum = (field) => all(field).reduce((total, count) => total + count, 0);
  const kinds = {};
  for (const fault of all('faults')) kinds[fault] = (kinds[fault] ?? 0) + 1;
  return {
    failures: all('failure'),
    counts: {
      stories: stories.length,
      processes: sum('ticks'),
      calls: sum('calls'),
      faults: all('faults').length,
    },
    kinds,
    seen: [...new Set(all('seen'))],
  };
}
