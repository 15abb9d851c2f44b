import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { bindingOf, isAllowed } from '../../src/server/binding.ts';
import { API_TOKEN, createProject, firstLine, job } from '../support/project.ts';

test.each([
  ['localhost:9000', undefined, true],
  ['10.0.0.5:8787', undefined, true],
  ['OPS.example.com', undefined, true],
  ['[fd00::1]:8787', undefined, true],
  ['xn--3e0b707e.example', undefined, true],
  ['ops.example.com', 'https://ops.example.com', true],
  ['ops.example.com', 'https://other.example.com', false],
  ['localhost', 'https://localhost', false],
  ['x.ops.example.com', undefined, false],
  ['10.0.0.6', undefined, false],
  [undefined, undefined, false],
])('the Host %s with the Origin %s is allowed: %s', (host, origin, expected) => {
  const binding = bindingOf('10.0.0.5', 0, ['Ops.Example.com:443', 'fd00:0::1', '한국.example']);
  expect(isAllowed({ host, origin }, binding)).toBe(expected);
});

test.each([
  ['0.0.0.0', '127.0.0.1', false],
  ['::', '[::1]', false],
  ['[::1]', '[::1]', true],
  ['localhost', '127.0.0.1', true],
])('--host %s is reached as %s, and allows no other name', (host, name, isOnLoopback) => {
  expect(bindingOf(host, 0, [])).toMatchObject({ name, isOnLoopback, allowed: [] });
});

test.each(['*', '*.example.com', 'https://ops.example.com', 'a,b', 'a b', ''])(
  '--allow-host "%s" is refused',
  (name) => expect(() => bindingOf('::1', 0, [name])).toThrow(/^--allow-host: expected one name/),
);

test('off loopback it asks for TLS, lets a named scraper in, and is slow to refuse a token', async () => {
  const project = createProject([job('a')], { DISPATCH_API_TOKEN: API_TOKEN });
  onTestFinished(project.remove);
  expect((await project.run('serve --host ops.example.com')).stderr).toMatch(/--host: expected an IP/);

  const child = project.start('serve --json --port 0 --host 0.0.0.0 --allow-host scraper.test'.split(' '));
  const { url } = JSON.parse(await firstLine(child));
  const get = async (host, token) =>
    (await request(`${url}/metrics`, { headers: { host, authorization: `Bearer ${token}` } })).statusCode;
  expect(await get('scraper.test:8787', API_TOKEN)).toBe(200);
  expect(await get('other.test', API_TOKEN)).toBe(403);
  const asked = performance.now();
  expect(await get('scraper.test', 'wrong')).toBe(401);
  expect(performance.now() - asked).toBeGreaterThan(900);
  child.kill();
  expect((await child).stderr).toMatch(/put TLS in front of it/);
});
