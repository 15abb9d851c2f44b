import { mkdirSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { installedTable } from '../../src/calendar/bundled.ts';
import { steadyDefaultZone } from './steady-zone.ts';

/** Each library is a chunk of its own, built from the entry beside it and read only by the commands that import it. */
const ON_DEMAND = {
  mysql2: 'mysql2',
  pg: 'pg',
  execa: 'execa',
  cronstrue: 'cronstrue',
  'proper-lockfile': 'proper-lockfile',
  'ical.js': 'ical.js',
  'rrule-temporal': 'rrule-temporal',
  undici: './ops/build/undici-client.js',
};

const CHUNK: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  // Node loads CommonJS much faster than ES modules. esbuild still runs a module only when it is first imported.
  format: 'cjs',
  supported: { 'dynamic-import': false },
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  define: {
    'import.meta.url': 'importMetaUrl',
    'import.meta.holidayTable': JSON.stringify(installedTable()),
    'import.meta.steadyZone': JSON.stringify(steadyDefaultZone()) ?? 'undefined',
  },
  outdir: 'dist/cli',
};

const WITHOUT_COMMANDS: Plugin = {
  name: 'without commands',
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/commands\// }, ({ importer }) =>
      importer.endsWith('command-list.ts') ? { external: true } : undefined,
    );
  },
};

export async function buildCli(): Promise<Metafile[]> {
  const chunkFiles = Object.fromEntries(Object.keys(ON_DEMAND).map((name) => [name, `./${name}.js`]));
  const own = {
    ...CHUNK,
    // yaml's build for Node prints what it parses whenever LOG_STREAM or LOG_TOKENS is set.
    alias: { ...chunkFiles, yaml: './node_modules/yaml/browser/index.js' },
    external: ['bindings', ...Object.values(chunkFiles)],
    metafile: true,
    write: false,
  } satisfies BuildOptions;
  const builds = await Promise.all([
    build({ ...own, entryPoints: ['src/cli/main.ts'] }),
    build({
      ...own,
      entryPoints: { tick: 'src/cli/main.ts', boot: 'src/cli/boot.ts' },
      plugins: [WITHOUT_COMMANDS],
    }),
    build({
      ...CHUNK,
      entryPoints: ON_DEMAND,
      external: ['pg-native'],
      minify: true,
      metafile: true,
      write: false,
    }),
  ]);
  mkdirSync('dist/cli', { recursive: true });
  for (const { path, text } of builds.flatMap(({ outputFiles }) => outputFiles))
    writeFileSync(path, asAscii(text));
  return builds.map(({ metafile }) => metafile);
}

/** esbuild leaves regular expressions as they are, and one wide character makes V8 hold a whole chunk at two bytes each. */
function asAscii(code: string): string {
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
