import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { settingsOf } from '../config/settings.ts';
import { messageOf } from '../errors/cause.ts';
import { ExpectedError, InputError } from '../errors/expected.ts';
import { within } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';
import { createApp } from './app.ts';
import { openState, type StateOptions } from './state.ts';

/** A manual run in flight gets 5 s, and then a moment to be recorded. */
const SHUTDOWN = 7 * SECOND;

export async function startServer(
  options: StateOptions,
  port: number,
): Promise<{ url: string; close(): Promise<void> }> {
  const { env, site } = settingsOf(options.config());
  if (!env.apiToken) {
    throw new InputError(
      `DISPATCH_API_TOKEN is not set. Add it to ${site.envFile.path}; \`openssl rand -hex 32\` makes one.`,
    );
  }
  const state = openState(options);
  await (await state.snapshot()).open;

  const server = createServer({ requestTimeout: 30 * SECOND }, getRequestListener(createApp(state).fetch));
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw new ExpectedError(
      `Cannot listen on port ${port} (${messageOf(error)}). Choose another with --port.`,
    );
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      await within(SHUTDOWN, once(server.close(), 'close')).catch(() => server.closeAllConnections());
      await state.close();
    },
  };
}
