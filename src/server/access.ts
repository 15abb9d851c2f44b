import { isSameSecret } from '../env/same-secret.ts';
import { InputError } from '../errors/expected.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Snapshot } from './state.ts';

export function needApiToken({ env, site }: Settings): void {
  if (env.apiToken || env.readToken) return;
  throw new InputError(
    `DISPATCH_API_TOKEN is not set. Add it to ${site.envFile.path}; \`openssl rand -hex 32\` makes one.`,
  );
}

/** What the token of a request lets it do, if anything. */
export function rightOf(
  header: string | undefined,
  { inspection, settings }: Snapshot,
): 'write' | 'read' | undefined {
  const offered = /^Bearer +(.*)$/i.exec(header ?? '')?.[1];
  const matches = (key: 'apiToken' | 'readToken') => {
    // A token that is replaced takes effect even while the manifest is broken.
    const token = inspection.env[key] ?? settings.env[key];
    return token !== undefined && isSameSecret(offered, token);
  };
  if (matches('apiToken')) return 'write';
  return matches('readToken') ? 'read' : undefined;
}
