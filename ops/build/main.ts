/** Builds `dist`: the CLI, the guard with its types, the console, the manifest's JSON Schema and the licence notices. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import * as z from 'zod/mini';
import { manifestSchema } from '../../src/manifest/schema.ts';
import { buildCli } from './cli.ts';
import { buildGuard } from './guard.ts';
import { noticesOf } from './notices.ts';
import { warmBytecode } from './warm-bytecode.ts';

process.chdir(fileURLToPath(new URL('../..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');

const builds = await Promise.all([
  buildCli(),
  buildGuard(),
  build({
    entryPoints: ['app.tsx', 'style.css', 'index.html', 'icon.svg'].map(
      (name) => `src/server/console/${name}`,
    ),
    outdir: 'dist/console',
    bundle: true,
    format: 'esm',
    platform: 'browser',
    target: 'es2023',
    loader: { '.html': 'copy', '.svg': 'copy' },
    metafile: true,
  }).then(({ metafile }) => metafile),
]);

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
