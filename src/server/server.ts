import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { codeOf, messageOf } from '../errors/cause.ts';
import { ExpectedError } from '../errors/expected.ts';
import { settingsOf } from '../manifest/settings.ts';
import { within } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';
import { needApiToken } from './access.ts';
import { createApp } from './app.ts';
import type { Binding } from './binding.ts';
import { openState, type StateOptions } from './state.ts';

/** A manual run in flight gets 5 s, and then a moment to be recorded. */
const SHUTDOWN = 7 * SECOND;

export async function startServer(
  options: StateOptions,
  binding: Binding,
): Promise<{ url: string; close(): Promise<void> }> {
  const { address, port, name } = binding;
  await needApiToken(settingsOf(options.config()));
  const state = openState(options);
  await (await state.snapshot()).open;

  const server = createServer(
    { requestTimeout: 30 * SECOND },
    getRequestListener(createApp(state, binding).fetch),
  );
  await once(server.listen(port, address), 'listening').catch((error) => {
    const flag = codeOf(error) === 'EADDRNOTAVAIL' ? '--host' : '--port';
    throw new ExpectedError(
      `Cannot listen on port ${port} (${messageOf(error)}). Choose another with ${flag}.`,
    );
  });
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}`,
    async close() {
      await within(SHUTDOWN, once(server.close(), 'close')).catch(() => server.closeAllConnections());
      await state.close();
    },
  };
}
