/** Builds `dist`: the CLI, the guard with its types, the console, the manifest's JSON Schema and the licence notices. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, build } from 'esbuild';
import * as z from 'zod/mini';
import { manifestSchema } from '../../src/config/schema.ts';
import { buildCli } from './cli.ts';
import { noticesOf } from './notices.ts';
import { warmBytecode } from './warm-bytecode.ts';

process.chdir(fileURLToPath(new URL('../..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');

async function bundle(options: BuildOptions) {
  return (await build({ bundle: true, platform: 'node', target: 'node20', ...options, metafile: true }))
    .metafile;
}

const builds = await Promise.all([
  buildCli(),
  bundle({ entryPoints: ['src/guard/index.ts'], outfile: 'dist/guard.js', format: 'cjs' }),
  bundle({
    entryPoints: ['app.ts', 'style.css', 'index.html', 'icon.svg'].map(
      (name) => `src/server/console/${name}`,
    ),
    outdir: 'dist/console',
    format: 'esm',
    platform: 'browser',
    target: 'es2023',
    loader: { '.html': 'copy', '.svg': 'copy' },
  }),
]);

// `import` gets the same copy as `require`, or the two would disagree on whether a handler is running.
writeFileSync(
  'dist/guard.mjs',
  "import guard from './guard.js';\n\nexport const { createCronGuard, externalDeliveryAllowed } = guard;\n",
);
writeFileSync('dist/guard.d.mts', "export * from './types/guard/index.js';\n");
execFileSync('node_modules/.bin/tsc', ['--project', 'ops/build/tsconfig.guard.json'], { stdio: 'inherit' });

const schema = z.toJSONSchema(manifestSchema, { io: 'input', unrepresentable: 'any' });
writeFileSync(
  'dist/manifest.schema.json',
  `${JSON.stringify({ title: 'dispatch manifest', ...schema }, null, 2)}\n`,
);
writeFileSync(
  'dist/THIRD-PARTY-NOTICES.txt',
  noticesOf(builds.flat().flatMap(({ inputs }) => Object.keys(inputs))),
);
await warmBytecode();
