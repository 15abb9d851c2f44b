import { mkdirSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build, type Metafile } from 'esbuild';

/** Each is a chunk of its own, read only by the commands that import it. */
const ON_DEMAND = ['mysql2', 'execa', 'cronstrue', 'proper-lockfile', 'ical.js'];

/** Its build for Node cannot be tree-shaken, and asks `process.env` about every token whether to log it. */
const YAML_MODULES = './node_modules/yaml/browser/index.js';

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
  define: { 'import.meta.url': 'importMetaUrl' },
  outdir: 'dist/cli',
};

export async function buildCli(): Promise<Metafile[]> {
  const builds = await Promise.all([
    build({
      ...CHUNK,
      entryPoints: ['src/cli/main.ts', 'src/cli/plain-tick.ts', 'src/cli/boot.ts'],
      alias: { yaml: YAML_MODULES, ...Object.fromEntries(ON_DEMAND.map((name) => [name, `./${name}.js`])) },
      external: ['bindings', ...ON_DEMAND.map((name) => `./${name}.js`)],
      metafile: true,
      write: false,
    }),
    build({
      ...CHUNK,
      entryPoints: ON_DEMAND.map((name) => ({ in: name, out: name })),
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
