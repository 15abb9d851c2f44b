/** The console's few files, which need no token. */
import { readFileSync } from 'node:fs';

const TYPES = {
  'index.html': 'text/html',
  'app.js': 'text/javascript',
  'style.css': 'text/css',
  'icon.svg': 'image/svg+xml',
};
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/** They are read once, so that an upgrade cannot give an old server's page a new script. */
export function readConsoleFiles(): { path: string; respond(): Response }[] {
  return Object.entries(TYPES).map(([name, type]) => {
    // The bundle is in dist/cli, beside dist/console.
    const text = readFileSync(new URL(`../console/${name}`, import.meta.url), 'utf8');
    const headers = {
      'content-type': `${type}; charset=utf-8`,
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-cache',
    };
    return {
      path: name === 'index.html' ? '/' : `/${name}`,
      respond: () => new Response(text, { headers: { ...headers } }),
    };
  });
}
