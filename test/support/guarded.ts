import { once } from 'node:events';
import { createServer } from 'node:http';
import express5 from 'express';
import express4 from 'express4';
import { onTestFinished } from 'vitest';
import { createCronGuard } from '../../src/guard/index.ts';
import { TOKEN } from './project.ts';

function onExpress(express) {
  return (routes) =>
    express()
      .use((_, response, next) => response.setHeader('x-middleware', 'kept') && next())
      .use((request, response, next) => routes[request.url](request, response, next));
}

export const FRAMEWORKS = {
  'node:http': (routes) => (request, response) =>
    routes[request.url](request, response.setHeader('x-middleware', 'kept')),
  'Express 4': onExpress(express4),
  'Express 5': onExpress(express5),
};

/** A server with one guard. `mount` puts a handler behind it, and gives a function that calls it. */
export async function useGuard(options = {}, framework = 'node:http') {
  const [errors, routes] = [[], {}];
  const guard = createCronGuard({
    env: { DEV_CRON_TOKEN: TOKEN },
    onError: (error) => errors.push(error),
    ...options,
  });
  const server = createServer(FRAMEWORKS[framework](routes)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const mount = (handler, handlerOptions) => {
    const path = `/${Object.keys(routes).length}`;
    routes[path] = guard(handler, handlerOptions);
    return async (headers = {}, signal = undefined) => {
      const response = await fetch(`http://127.0.0.1:${server.address().port}${path}`, {
        headers: { 'x-dev-cron-token': TOKEN, ...headers },
        signal,
      });
      const body = await response.text();
      const word =
        response.headers.get('x-dev-cron-result') ?? /"error_code":"(\w+)"/.exec(body)?.[1] ?? body;
      return { brief: `${response.status} ${word}`, body, headers: Object.fromEntries(response.headers) };
    };
  };
  return { mount, errors, server };
}

/** A handler that waits in the middle until the test lets it go on. */
export function gated() {
  const gate = { calls: 0 };
  const opened = new Promise((resolve) => Object.assign(gate, { open: resolve }));
  gate.entered = new Promise((resolve) => {
    gate.handler = async (_, response) => {
      gate.calls++;
      response.writeHead(200, { 'x-handler': 'set' }).write('the reply');
      resolve();
      await opened;
      response.end();
    };
  });
  return gate;
}
