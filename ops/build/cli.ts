import { type BuildOptions, build, type Metafile } from 'esbuild';

/** Each is a chunk of its own, read only by the commands that import it. */
const ON_DEMAND = ['mysql2', 'execa', 'cronstrue', 'proper-lockfile', 'ical.js'];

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
      entryPoints: ['src/cli/main.ts', 'src/cli/boot.ts'],
      alias: Object.fromEntries(ON_DEMAND.map((name) => [name, `./${name}.js`])),
      external: ['bindings', ...ON_DEMAND.map((name) => `./${name}.js`)],
      metafile: true,
    }),
    build({
      ...CHUNK,
      entryPoints: ON_DEMAND.map((name) => ({ in: name, out: name })),
      minify: true,
      metafile: true,
    }),
  ]);
  return builds.map(({ metafile }) => metafile);
}
