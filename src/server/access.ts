/** Who a request comes from, by its token. */
import { hashOf, UNNAMED_HOLDER } from '../controls/tokens.ts';
import { isSameSecret } from '../env/same-secret.ts';
import { ExpectedError, InputError } from '../errors/expected.ts';
import { NAMED_TOKEN_PREFIX } from '../errors/redact.ts';
import type { Settings } from '../manifest/settings.ts';
import { readTokens } from '../store/mark.ts';
import { withStore } from '../store/open.ts';
import type { Snapshot } from './state.ts';

export interface TokenHolder {
  /** For the audit trail. */
  name: string;
  isReadOnly: boolean;
}

/** Refuses a server that nobody could sign in to. A store that fails is reported by whoever opens it next. */
export async function needApiToken(settings: Settings): Promise<void> {
  const { env, site } = settings;
  if (env.apiToken || env.readToken) return;
  const tokens = await withStore(settings, 'read', ({ sql }) => readTokens(sql, site)).catch(() => undefined);
  if (!tokens || tokens.some(({ hash }) => hash !== null)) return;
  throw new InputError(
    'DISPATCH_API_TOKEN is not set, and there is no named token. Run `dispatch token add NAME`, or add that variable ' +
      `to ${site.envFile.path}; \`openssl rand -hex 32\` makes one.`,
  );
}

/** Undefined for a token that is wrong. It throws for a named token while the store cannot say. */
export async function identify(
  header: string | undefined,
  snapshot: Snapshot,
): Promise<TokenHolder | undefined> {
  const offered = /^Bearer +(.*)$/i.exec(header ?? '')?.[1];
  const { apiToken, readToken } = snapshot.env;
  if (apiToken && isSameSecret(offered, apiToken)) return { name: UNNAMED_HOLDER, isReadOnly: false };
  if (readToken && isSameSecret(offered, readToken)) return { name: UNNAMED_HOLDER, isReadOnly: true };
  if (!offered?.startsWith(NAMED_TOKEN_PREFIX)) return undefined;

  const tokens = await snapshot.tokens().catch((error) => {
    if (!(error instanceof ExpectedError)) throw error;
    // The cause names the store's address, which is not for a caller who has not signed in.
    throw new ExpectedError(
      'The store is not available, so a named token cannot be checked. `dispatch doctor` on the host says why.',
    );
  });
  const hash = hashOf(offered);
  return tokens.find((token) => token.hash === hash);
}
