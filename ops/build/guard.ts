/** The guard, twice: as `cron-dispatch/guard`, and as a package of its own that has nothing to install. */
import { execFileSync } from 'node:child_process';
import { cpSync, writeFileSync } from 'node:fs';
import { build, type Metafile } from 'esbuild';
import own from '../../package.json' with { type: 'json' };
import { noticesOf } from './notices.ts';

const PACKAGE = 'dist/cron-dispatch-guard';

export async function buildGuard(): Promise<Metafile> {
  const { metafile } = await build({
    entryPoints: ['src/guard/index.ts'],
    outfile: 'dist/guard.js',
    bundle: true,
    platform: 'node',
    target: 'node20',
    format: 'cjs',
    metafile: true,
  });
  // `import` gets the same copy as `require`.
  writeFileSync(
    'dist/guard.mjs',
    "import guard from './guard.js';\n\nexport const { createCronGuard, externalDeliveryAllowed } = guard;\n",
  );
  writeFileSync('dist/guard.d.mts', "export * from './types/guard/index.js';\n");
  execFileSync('node_modules/.bin/tsc', ['--project', 'ops/build/tsconfig.guard.json'], { stdio: 'inherit' });

  for (const name of ['guard.js', 'guard.mjs', 'guard.d.mts', 'types'])
    cpSync(`dist/${name}`, `${PACKAGE}/dist/${name}`, { recursive: true });
  cpSync('docs/guard.md', `${PACKAGE}/README.md`);
  writeFileSync(`${PACKAGE}/THIRD-PARTY-NOTICES.txt`, noticesOf(Object.keys(metafile.inputs)));
  const entry = own.exports['./guard'];
  const manifest = {
    name: 'cron-dispatch-guard',
    version: own.version,
    description: 'Guards the endpoints that cron-dispatch calls, and tells it whether each call ran.',
    type: 'commonjs',
    engines: { node: '>=20' },
    main: entry.require.default,
    types: entry.require.types,
    exports: { '.': entry, './package.json': './package.json' },
  };
  writeFileSync(`${PACKAGE}/package.json`, `${JSON.stringify(manifest, null, 2)}\n`);
  return metafile;
}
