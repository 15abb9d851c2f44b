/** The edges of what a guard lets in, and what a failure leaves behind. */
import { expect, onTestFinished, test, vi } from 'vitest';
import { externalDeliveryAllowed } from '../../src/guard/index.ts';
import { useGuard } from '../support/guarded.ts';
import { TOKEN } from '../support/project.ts';

const done = (_, response) => response.end('done');
const DENIED = '403 CRON_DEVELOPMENT_ACCESS_DENIED';
const FAILED = '500 CRON_HANDLER_FAILED';

test.each(['via', 'x-forwarded', 'x-forwarded-host', 'x-client-ip', 'true-client-ip', 'cf-connecting-ip'])(
  'a request with the header %s came through a proxy',
  async (header) => {
    const { mount } = await useGuard();
    expect((await mount(done)({ [header]: 'x' })).brief).toBe(DENIED);
  },
);

test.each([
  ['::1', '200 done'],
  ['::ffff:127.0.0.1', '200 done'],
  ['2001:db8::1', DENIED],
  ['::1:2', DENIED],
  ['::ffff:192.0.2.127', DENIED],
  [undefined, DENIED],
])('a peer whose address reads %s gets %s', async (value, reply) => {
  const { mount, server } = await useGuard();
  server.on('connection', (socket) => Object.defineProperty(socket, 'remoteAddress', { value }));
  expect((await mount(done)()).brief).toBe(reply);
});

test.each([{}, { 'x-dispatch-trigger': 'other' }])(
  'a request with the headers %j is not a run by hand',
  async (headers) => {
    const { mount } = await useGuard({
      env: { DEV_CRON_TOKEN: TOKEN, DEV_CRON_DESTRUCTIVE_ENABLED: 'manual' },
    });
    expect((await mount(done, { destructive: true })(headers)).brief).toBe(
      '403 CRON_DEVELOPMENT_DESTRUCTIVE_DISABLED',
    );
  },
);

test('a handler that destroys its response has failed', async () => {
  const { mount } = await useGuard();
  expect((await mount((_, response) => response.destroy())()).brief).toBe(FAILED);
});

test('a handler that failed can run again, and no longer holds back delivery', async () => {
  const { mount } = await useGuard();
  const call = mount(vi.fn(done).mockRejectedValueOnce(new Error('once')));
  expect([(await call()).brief, externalDeliveryAllowed(), (await call()).brief]).toEqual([
    FAILED,
    true,
    '200 done',
  ]);
});

test('an onError that rejects hides no failure', async () => {
  const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const { mount } = await useGuard({ onError: () => Promise.reject(new Error('the hook')) });
  expect((await mount(() => Promise.reject(new Error('the cause')))()).brief).toBe(FAILED);
  expect(printed.mock.calls.join()).toContain('the cause');
});
