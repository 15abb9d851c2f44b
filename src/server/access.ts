import { isSameSecret } from '../config/secret.ts';
import type { Settings } from '../config/settings.ts';
import { InputError } from '../errors/expected.ts';
import type { Snapshot } from './state.ts';

export function needApiToken({ env, site }: Settings): void {
  if (env.apiToken) return;
  throw new InputError(
    `DISPATCH_API_TOKEN is not set. Add it to ${site.envFile.path}; \`openssl rand -hex 32\` makes one.`,
  );
}

export function isAuthorized(header: string | undefined, { inspection, settings }: Snapshot): boolean {
  // A token that is replaced takes effect even while the manifest is broken.
  const token = inspection.env.apiToken ?? settings.env.apiToken;
  return token !== undefined && isSameSecret(/^Bearer +(.*)$/i.exec(header ?? '')?.[1], token);
}
