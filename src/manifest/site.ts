import { parse } from 'node:path';
import type { Environment } from '../env/env.ts';
import { asTyped, besideFile } from '../env/links.ts';
import { nameKeptIn } from '../env/runtime-owner.ts';
import { findRuntimeDir } from '../env/state-home.ts';
import { DEFAULT_ZONE } from '../time/zone.ts';
import { zoneOf } from './cross-checks.ts';
import { NAME } from './schema.ts';
import type { YamlSource } from './yaml.ts';

/** The flags that every command takes. */
export interface Locations {
  manifest?: string | undefined;
  env?: string | undefined;
  runtimeDir?: string | undefined;
  /** Not a flag. A long-running process sets it, to keep using the store that it started with. */
  storeId?: string | undefined;
  /** Not a flag. The home of the user for whom root acts. */
  home?: string | undefined;
}

/**
 * Where a manifest's things are. It is read leniently, because a refused manifest must still be logged,
 * reported by `status` and uninstalled.
 */
export interface Site {
  name: string;
  /** False when the manifest is too broken to tell, and `name` is a guess. */
  isNamed: boolean;
  environment: Environment;
  timezone: string;
  manifestPath: string;
  envFile: { path: string; namedBy: 'flag' | 'manifest' | 'default' };
  runtimeDir: string;
  /** Where the manifest or the flag puts it. It differs once `install` has moved the directory. */
  writtenRuntimeDir: string;
  /** When it is set, any other store is refused, and none is created. */
  storeId: string | undefined;
  lock: 'flock' | 'lockfile';
}

export function manifestPathOf(locations: Locations): string {
  return asTyped(manifestNameOf(locations));
}

function manifestNameOf({ manifest }: Locations): string {
  return manifest ?? (process.env.DISPATCH_MANIFEST || 'dispatch.yaml');
}

export function locateSite(locations: Locations, source: YamlSource): Site {
  const manifestPath = manifestPathOf(locations);
  const peek = (key: string) => {
    const value = source.peek(key);
    return typeof value === 'string' && value !== '' ? value : undefined;
  };
  const locate = (flag: string | undefined, relative: string) =>
    flag === undefined ? besideFile(manifestNameOf(locations), relative) : asTyped(flag);
  const typedName = peek('name');
  const name = typedName !== undefined && NAME.test(typedName) ? typedName.normalize() : undefined;
  const writtenRuntimeDir = locate(locations.runtimeDir, peek('runtime_dir') ?? '.runtime');
  const runtimeDir = findRuntimeDir(writtenRuntimeDir, { manifestPath, name, home: locations.home });
  const lock = peek('lock')?.toLowerCase() ?? (process.platform === 'linux' ? 'flock' : 'lockfile');
  return {
    name: name ?? nameKeptIn(runtimeDir, manifestPath) ?? nameOfFile(manifestPath).normalize(),
    isNamed: name !== undefined || (source.data != null && source.peek('name') == null),
    environment: peek('environment')?.toLowerCase() === 'production' ? 'production' : 'development',
    timezone: zoneOf({ timezone: peek('timezone') }, DEFAULT_ZONE),
    manifestPath,
    envFile: {
      path: locate(locations.env, peek('env_file') ?? 'dispatch.env'),
      namedBy: whoNamed(locations.env, peek('env_file')),
    },
    runtimeDir,
    writtenRuntimeDir,
    storeId: locations.storeId ?? (process.env.DISPATCH_STORE_ID || undefined),
    lock: lock === 'lockfile' ? 'lockfile' : 'flock',
  };
}

function whoNamed(byFlag: string | undefined, byManifest: string | undefined): Site['envFile']['namedBy'] {
  if (byFlag !== undefined) return 'flag';
  return byManifest ? 'manifest' : 'default';
}

function nameOfFile(path: string): string {
  return [...parse(path).name].map((character) => (NAME.test(character) ? character : '-')).join('');
}
