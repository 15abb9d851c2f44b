/** The marked block that holds a manifest's crontab line. */
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { areOfTwoReleases, asTyped, isSamePlace } from '../config/links.ts';
import type { Site } from '../config/site.ts';
import { ExpectedError, InputError } from '../errors/expected.ts';
import { shellCommand } from '../errors/quote.ts';
import { readEntries } from './entries.ts';
import { parseShell } from './shell.ts';
import { type Line, lineOf } from './table.ts';

export interface Block {
  name: string;
  /** The indexes of its first line and of the line after its last. */
  start: number;
  end: number;
  /** What its line says, if it has a live one. */
  paths: Paths | undefined;
  /** A line that release 1.0.0 wrote names none. */
  storeId: string | undefined;
}

type Paths = Record<'node' | 'binary' | 'manifest' | 'env' | 'runtimeDir', string>;

/** Both `src/crontab` and `dist/cli` are two levels down. */
const PACKAGE = new URL('../../', import.meta.url);
const MAX_COMMAND_BYTES = 998;
const STORE_ID = /export DISPATCH_STORE_ID=(?:([\w-]+)|''); /;

export function renderBlock(site: Site, paths = pathsFor(site)): Line[] {
  const values: Record<string, string> = {
    NODE: paths.node,
    DISPATCH: paths.binary,
    MANIFEST: paths.manifest,
    ENV_FILE: paths.env,
    RUNTIME_DIR: paths.runtimeDir,
    STORE_ID: site.storeId ?? '',
  };
  const odd = Object.values(paths).find((path) => /[\\\p{Cc}]/u.test(path));
  if (odd)
    throw new InputError(`A crontab cannot hold a path with a backslash or a line break. Rename ${odd}.`);

  const template = readFileSync(new URL('ops/cron/development.crontab', PACKAGE), 'utf8');
  const line = (/^\*.*$/m.exec(template)?.[0] ?? '')
    .replace(/@([A-Z_]+)@/g, (_, name) => shellCommand([values[name] ?? '']))
    // Cron ends the command at a %, even inside quotes.
    .replaceAll('%', '\\%');
  const size = Buffer.byteLength(line.replace(/^(\* ){5}/, ''));
  if (size > MAX_COMMAND_BYTES) {
    throw new InputError(
      `The command would take ${size} bytes, and cron allows ${MAX_COMMAND_BYTES}. Use shorter paths.`,
    );
  }
  return [`# BEGIN dispatch ${site.name}`, line, `# END dispatch ${site.name}`].map(lineOf);
}

/** Whether a block is what `install` would write, but for its store and for the links in its paths. */
export function isCurrent(lines: Line[], { start, end, paths, storeId }: Block, site: Site): boolean {
  const wanted = pathsFor(site);
  if (
    !paths ||
    !(Object.keys(wanted) as (keyof Paths)[]).every((key) => isSamePlace(paths[key], wanted[key]))
  )
    return false;
  const textOf = (block: Line[]) => block.map(({ text }) => text.replace(STORE_ID, '')).join('\n');
  return textOf(lines.slice(start, end)) === textOf(renderBlock({ ...site, storeId }, paths));
}

/** The block that runs this manifest's file, since its name may have changed, or else the one of its name. */
export function findBlock(lines: Line[], site: Site): Block | undefined {
  const blocks = blocksOf(lines);
  const named = blocks.find(({ name }) => name === site.name);
  return blocks.find(({ paths }) => paths && isSamePlace(paths.manifest, site.manifestPath)) ?? named;
}

/** Two projects that both call their manifest dispatch.yaml must not take each other's block. */
export function refuseNamesake(lines: Line[], site: Site): void {
  const paths = blocksOf(lines).find(({ name }) => name === site.name)?.paths;
  if (paths && isOfAnotherProject(paths, site)) {
    throw new InputError(
      `The crontab's block "${site.name}" belongs to ${paths.manifest}. Give this manifest another \`name\`, or uninstall that one.`,
    );
  }
}

/** Any release of a manifest is the same project, and so is one that has moved. */
export function isOfAnotherProject({ manifest, runtimeDir }: Paths, site: Site): boolean {
  const isOurs =
    isSamePlace(manifest, site.manifestPath) ||
    isSamePlace(runtimeDir, site.runtimeDir) ||
    areOfTwoReleases(manifest, site.manifestPath);
  return !isOurs && existsSync(manifest);
}

function pathsFor(site: Site): Paths {
  const binary = fileURLToPath(new URL('bin/dispatch', PACKAGE));
  // The program too may be part of a release, and have been started through the link.
  const typed = asTyped(process.argv[1] ?? binary);
  return {
    node: process.execPath,
    binary: isSamePlace(typed, binary) ? typed : binary,
    manifest: site.manifestPath,
    env: site.envFile.path,
    runtimeDir: site.runtimeDir,
  };
}

function blocksOf(lines: Line[]): Block[] {
  const markers = lines.flatMap(({ text }, index) => {
    const [, edge, name] = /^# (BEGIN|END) dispatch (\S+)\s*$/.exec(text) ?? [];
    return name ? [{ edge, name, index }] : [];
  });
  const blocks: Block[] = [];
  for (let [begin, end] = markers.splice(0, 2); begin; [begin, end] = markers.splice(0, 2)) {
    const { name, edge, index } = begin;
    if (
      edge !== 'BEGIN' ||
      end?.edge !== 'END' ||
      end.name !== name ||
      blocks.some((other) => other.name === name)
    ) {
      throw new ExpectedError(
        `Line ${index + 1} of the crontab is a dispatch marker that is unpaired or repeated. Mend it with \`crontab -e\`.`,
      );
    }
    const entry = readEntries(lines.slice(index, end.index).map(({ text }) => text)).entries.find(
      ({ state }) => state === 'live',
    );
    const command = entry?.command.replaceAll('\\%', '%') ?? '';
    const storeId = STORE_ID.exec(command)?.[1];
    blocks.push({ name, start: index, end: end.index + 1, paths: pathsOf(command), storeId });
  }
  return blocks;
}

function pathsOf(line: string): Paths | undefined {
  try {
    const commands = parseShell(line, new Map());
    const words = commands.find((command) => command.words.includes('--manifest'))?.words;
    if (!words) return undefined;
    const [node = '', binary = ''] = words;
    const flag = (name: string) => words[words.indexOf(name) + 1] ?? '';
    return {
      node,
      binary,
      manifest: flag('--manifest'),
      env: flag('--env'),
      runtimeDir: flag('--runtime-dir'),
    };
  } catch {
    // Someone has edited it into something else. `install` will write it anew.
    return undefined;
  }
}
