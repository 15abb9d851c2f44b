/** What the NestJS module and the Fastify plugin add to the router. Their pages' examples run in e2e/guard-package. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, Module, Scope } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import fastify from 'fastify';
import { expect, test } from 'vitest';
import { dispatchPlugin } from '../../src/guard/fastify.ts';
import { createCronGuard } from '../../src/guard/index.ts';
import { DispatchJob, DispatchModule } from '../../src/guard/nestjs.ts';
import { TOKEN } from '../support/project.ts';
import { clientOf } from '../support/routed.ts';

const OPTIONS = { env: { DEV_CRON_TOKEN: TOKEN }, receipts: 'memory' };

/** Starts the job `POST /slow`, and leaves no connection open that a server could wait for. */
async function startSlowJob(url) {
  const headers = { 'idempotency-key': 'k', prefer: 'respond-async', 'content-type': 'application/json' };
  const { brief } = await clientOf(url).send('/_dispatch/call/slow', headers, {
    method: 'POST',
    body: '{"ms":200}',
  });
  expect(brief).toBe('202 {"ok":true}');
}

/** An app whose every request needs a login. `events` has what happened, in order. */
function nestApp(adapter, events, scope = Scope.DEFAULT) {
  class Jobs {
    word = 'ended';
    async slow({ body }) {
      await sleep(body.ms);
      events.push(this.word);
    }
    onModuleDestroy() {
      events.push('closed');
    }
  }
  DispatchJob('POST /slow')(Jobs.prototype, 'slow', Object.getOwnPropertyDescriptor(Jobs.prototype, 'slow'));
  Injectable({ scope })(Jobs);
  class Settings {}
  Module({ providers: [{ provide: 'settings', useValue: OPTIONS }], exports: ['settings'] })(Settings);
  class App {
    configure(consumer) {
      consumer.apply((_, response) => response.writeHead(401).end()).forRoutes('{*path}');
    }
  }
  const dispatch = DispatchModule.forRootAsync({
    imports: [Settings],
    inject: ['settings'],
    useFactory: async (given) => given,
  });
  Module({ imports: [dispatch], providers: [Jobs, { provide: 'alias', useExisting: Jobs }] })(App);
  return NestFactory.create(App, adapter, { logger: false, abortOnError: false });
}

test.each([
  ['Express', ExpressAdapter],
  ['Fastify', FastifyAdapter],
])('NestJS on %s serves a job before any login, and drains before a provider closes', async (_, Adapter) => {
  const events = [];
  const app = await nestApp(new Adapter(), events);
  await app.listen(0, '127.0.0.1');
  expect((await clientOf(await app.getUrl()).send('/other')).brief).toBe('401');
  await startSlowJob(await app.getUrl());
  await app.close();
  expect(events).toEqual(['ended', 'closed']);
});

test('a request-scoped provider stops the start of NestJS', async () => {
  const app = await nestApp(new ExpressAdapter(), [], Scope.REQUEST);
  await expect(app.init()).rejects.toThrow('@DispatchJob on Jobs.slow: its provider must be a singleton');
});

test('Fastify drains before it closes its pool, for longer than its pluginTimeout', async () => {
  const events = [];
  const guard = createCronGuard(OPTIONS);
  const slow = guard.job(({ body }) => sleep(body.ms * 4).then(() => events.push('ended')));
  const app = fastify({ pluginTimeout: 500 }).addHook('onClose', async () => events.push('closed'));
  await app.register(dispatchPlugin, { guard, routes: { 'POST /slow': slow } });
  await startSlowJob(await app.listen({ port: 0, host: '127.0.0.1' }));
  await app.close();
  expect(events).toEqual(['ended', 'closed']);
});
