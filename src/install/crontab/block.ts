/** The marked block that holds a manifest's crontab line. */
import { readFileSync } from 'node:fs';
import { ExpectedError, InputError } from '../../errors/expected.ts';
import { shellCommand } from '../../errors/quote.ts';
import { readEntries } from '../../import/entries.ts';
import { parseShell } from '../../import/shell.ts';
import type { Site } from '../../manifest/site.ts';
import {
  arePathsOf,
  findInstallation,
  type Installation,
  isOfAnotherProject,
  PACKAGE,
  type Paths,
  pathsFor,
  pathsIn,
} from '../installation.ts';
import { type Line, lineOf } from './table.ts';

export interface Block extends Installation {
  /** The indexes of its first line and of the line after its last. */
  start: number;
  end: number;
}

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
  const unusable = Object.values(paths).find((path) => /[\\\p{Cc}]/u.test(path));
  if (unusable)
    throw new InputError(
      `A crontab cannot hold a path with a backslash or a line break. Rename ${unusable}.`,
    );

  const template = readFileSync(new URL('ops/cron/development.crontab', PACKAGE), 'utf8');
  const line = (/^\*.*$/m.exec(template)?.[0] ?? '')
    .replace(/@([A-Z_]+)@/g, (_, name) => shellCommand([values[name] ?? '']))
    // Cron ends the command at a %, even inside quotes.
    .replaceAll('%', '\\%');
  const size = Buffer.byteLength(line.replace(/^(\* ){5}/, ''));
  if (size > MAX_COMMAND_BYTES) {
    throw new InputError(
      `The crontab line would have ${size} bytes, and cron allows ${MAX_COMMAND_BYTES}. Use shorter paths, or \`dispatch install --systemd\`.`,
    );
  }
  return [`# BEGIN dispatch ${site.name}`, line, `# END dispatch ${site.name}`].map(lineOf);
}

/** Whether a block is what `install` would write, apart from its store and the links in its paths. */
export function isCurrent(lines: Line[], { start, end, paths, storeId }: Block, site: Site): boolean {
  if (!paths || !arePathsOf(site, paths)) return false;
  const textOf = (block: Line[]) => block.map(({ text }) => text.replace(STORE_ID, '')).join('\n');
  return textOf(lines.slice(start, end)) === textOf(renderBlock({ ...site, storeId }, paths));
}

export function findBlock(lines: Line[], site: Site): Block | undefined {
  return findInstallation(blocksOf(lines), site);
}

/** Two projects that both call their manifest dispatch.yaml must not take each other's block. */
export function refuseOtherProjectsBlock(lines: Line[], site: Site): void {
  const block = blocksOf(lines).find(({ name }) => name === site.name);
  if (block && isOfAnotherProject(block, site)) {
    throw new InputError(
      `Nothing was changed: the crontab's block "${site.name}" belongs to ${block.paths?.manifest}. Give this manifest another \`name\`, or uninstall that manifest.`,
    );
  }
}

function blocksOf(lines: Line[]): Block[] {
  const markers = lines.flatMap(({ text }, index) => {
    const [, edge, name] = /^# (BEGIN|END) dispatch (\S+)\s*$/.exec(text) ?? [];
    return name ? [{ edge, name, index }] : [];
  });
  const blocks: Block[] = [];
  for (const [position, begin] of markers.entries()) {
    // Markers come in pairs, so every second one is an END.
    if (position % 2 === 1) continue;
    const end = markers[position + 1];
    const { name, edge, index } = begin;
    if (
      edge !== 'BEGIN' ||
      end?.edge !== 'END' ||
      end.name !== name ||
      blocks.some((other) => other.name === name)
    ) {
      throw new ExpectedError(
        `The marker on line ${index + 1} of the crontab is unpaired or repeated. With \`crontab -e\`, leave one "# BEGIN dispatch ${name}" and one "# END dispatch ${name}" around its line.`,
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
    return parseShell(line, new Map())
      .map(({ words }) => pathsIn(words))
      .find(Boolean);
  } catch {
    // Someone has edited it into something else. `install` will write it again.
    return undefined;
  }
}
