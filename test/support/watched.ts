/** Whole lives of ticks in this process, with a real API and a real receiver, so that a day of them takes seconds. */
import { expect, onTestFinished, vi } from 'vitest';
import { gatherFacts } from '../../src/health/facts.ts';
import { metricsOf } from '../../src/health/metrics.ts';
import { statusOf } from '../../src/health/status.ts';
import { followConfig } from '../../src/manifest/follow.ts';
import { run } from '../../src/run/run.ts';
import { withStore } from '../../src/store/open.ts';
import { setUp, useApi } from './fixtures.ts';
import { seoul } from './project.ts';

export const MINUTE = 60_000;
export const passing = (_, response) => response.end('{"ok":true}');
export const failing = (_, response) => response.writeHead(500).end();
export const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

/** The receiver refuses what Discord would. A time is one in Seoul, or an instant. */
export async function useWatched(manifest, variables = {}, prefix = undefined) {
  const messages = [];
  const receiver = await useApi(({ body }, response) => {
    const { text } = JSON.parse(body);
    if (receiver.isDown || text.length > 2000) return response.writeHead(400).end();
    messages.push(text);
    response.end('ok');
  });
  const whole = (value) => ({
    defaults: { retries: 0 },
    ...(Array.isArray(value) ? { jobs: value } : value),
  });
  const { api, project } = await setUp(
    whole(manifest),
    { DISPATCH_ALERT_URL: `${receiver.url}/hook`, ...variables },
    prefix,
  );
  const config = followConfig({ manifest: project.path('dispatch.yaml') }, 'calls');
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const setClock = (time) => time && vi.setSystemTime(typeof time === 'string' ? seoul(time) : time);
  const facts = (time) => {
    setClock(time);
    return gatherFacts(config(), (use) => withStore(config(), 'read', use), Date.now(), 'metrics');
  };

  const watched = {
    api,
    receiver,
    project,
    messages,
    config,
    setClock,
    edit: (value) => project.setManifest(whole(value)),
    /** Gives the lines that were told, without their label. */
    async tick(time, request = {}) {
      setClock(time);
      const from = messages.length;
      await run({
        work: { kind: 'tick', rounds: 'once' },
        ...{ config, isRuntimeDirNamed: true, wait: 0, stop: new AbortController().signal },
        ...{ show() {}, warn() {}, ...request },
        // As the CLI's exit code, it is no part of what is told.
      }).catch(() => {});
      return messages
        .slice(from)
        .flatMap((text) => text.split('\n').map((line) => line.replace(/^\[.*?\] /, '')));
    },
    /** A tick each minute. `before` gets the number of the minute. */
    async ticks(from, count, before = () => {}) {
      const lines = [];
      for (let minute = 0; minute < count; minute++) {
        await before(minute);
        lines.push(...(await watched.tick(seoul(from) + minute * MINUTE)));
      }
      return lines;
    },
    status: async (time) => statusOf(await facts(time)),
    problems: async (time) => (await watched.status(time)).problems.map(({ code }) => code),
    metrics: async (time) => metricsOf(await facts(time)),
  };
  return watched;
}
