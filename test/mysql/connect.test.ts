/** The store and the fence on MySQL 8.4, as a user with a password. */
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { openConnection } from '../../src/mysql/connect.ts';
import { setUp } from '../support/fixtures.ts';
import { startMysql8 } from '../support/mysql8.ts';
import { job } from '../support/project.ts';

let mysql: Awaited<ReturnType<typeof startMysql8>>;
let url: string;
beforeAll(async () => {
  mysql = await startMysql8();
  url = await mysql.create();
});
afterAll(() => mysql?.remove());

const statusOf = async (name) => (await run(mysql.url, `SHOW GLOBAL STATUS LIKE '${name}'`))[0].Value;

/** The same server, by a name that only the resolver knows to be loopback. */
const remote = () => url.replace('127.0.0.1', '127.1');

/** `TLS`, `clear`, or why there is no connection. */
async function channelOf(address) {
  try {
    const connection = (await openConnection(address)).promise();
    const [[{ Value }]] = await connection.query("SHOW STATUS LIKE 'Ssl_cipher'");
    await connection.end();
    return Value ? 'TLS' : 'clear';
  } catch (error) {
    return error.message;
  }
}

async function fencedOnMysql(query = '') {
  const fence = { held_by: 'dispatcher', lock_name: 'data', synthetic_roots_sql: 'SELECT 0' };
  const address = `'${await mysql.create()}${query}'`;
  return setUp({ fence, jobs: [job('a')] }, { DEV_CRON_FENCE_URL: address, DISPATCH_STORE_URL: address });
}

/** One login warms the server's cache for the next, so the fence and the store each get a cold one. */
async function expectColdLogins() {
  const { project } = await fencedOnMysql();
  expect(await project.tick('10:00:01')).toEqual(['a PASS ok']);
  await run(mysql.url, 'FLUSH PRIVILEGES');
  expect(await project.json('fence status')).toMatchObject({ held: false });
}

describe('restarted with TLS', () => {
  const pem = (name) => `${mysql.dir}/${name}.pem`;
  beforeAll(async () => {
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost'.split(' ');
    await execa('openssl', [...request, '-keyout', pem('key'), '-out', pem('cert')]);
    await mysql.restart(`--ssl-cert=${pem('cert')}`, `--ssl-key=${pem('key')}`, `--ssl-ca=${pem('data/ca')}`);
  });

  test('the plain URL logs in', expectColdLogins);

  test.each([
    ['', 'TLS'],
    ['ssl-mode=REQUIRED', 'TLS'],
    ['ssl={"rejectUnauthorized":false}', 'TLS'],
    ['ssl-mode=DISABLED', 'clear'],
    ['ssl-mode=VERIFY_IDENTITY&ssl-ca=DIR/cert.pem', 'TLS'],
    ['ssl-mode=VERIFY_IDENTITY', 'certificate'],
    ['ssl=Amazon RDS', 'certificate'],
    ['ssl-ca=DIR/cert.pem', 'TLS'],
    ['ssl-ca=DIR/data/ca.pem', 'certificate'],
    ['ssl-ca=DIR/absent.pem', 'no such file'],
  ])('?%s gives %s', async (query, channel) => {
    const address = `${url.replace('127.0.0.1', 'localhost')}?${query.replace('DIR', mysql.dir)}`;
    expect(await channelOf(address)).toContain(channel);
  });

  test('off loopback, the plain URL refuses a certificate that it cannot verify', async () => {
    expect(await channelOf(remote())).toMatch(/certificate.*ssl-ca=/);
    expect(await channelOf(`${remote()}?ssl-mode=REQUIRED`)).toBe('TLS');
  });

  test("the right CA's certificate for another name passes VERIFY_CA alone, and a client's is sent", async () => {
    await run(
      mysql.url,
      `SET GLOBAL ssl_cert = '${pem('data/server-cert')}', GLOBAL ssl_key = '${pem('data/server-key')}'`,
    );
    await run(mysql.url, 'ALTER INSTANCE RELOAD TLS');
    const trusting = `${url.replace('127.0.0.1', 'localhost')}?ssl-ca=${pem('data/ca')}`;
    expect(await channelOf(trusting)).toBe('TLS');
    expect(await channelOf(`${trusting}&ssl-mode=VERIFY_IDENTITY`)).toContain('does not match');

    await run(mysql.url, 'ALTER USER app REQUIRE X509');
    const client = `&ssl-cert=${pem('data/client-cert')}&ssl-key=${pem('data/client-key')}`;
    const channels = [await channelOf(trusting), await channelOf(trusting + client)];
    await run(mysql.url, 'ALTER USER app REQUIRE NONE');
    expect(channels).toEqual([expect.stringContaining('Access denied'), 'TLS']);
  });
});

describe('restarted without TLS', () => {
  beforeAll(() => mysql.restart('--tls-version='));

  test('the plain URL logs in, at the first try', async () => {
    const aborted = await statusOf('Aborted_connects');
    await expectColdLogins();
    expect([await channelOf(url), await statusOf('Aborted_connects')]).toEqual(['clear', aborted]);
  });

  test('off loopback, the plain URL does not log in', async () => {
    expect(await channelOf(remote())).toMatch(/does not support secure connection.*ssl-mode=/);
  });

  test('TLS that was asked for is not dropped', async () => {
    const { api, project } = await fencedOnMysql('?sslmode=require');
    for (const words of ['--once', 'fence status'])
      expect((await project.run(words)).stderr).toContain('does not support secure connection');
    expect(api.requests).toEqual([]);
  });

  test("the server's key can be declined", async () => {
    await run(mysql.url, 'FLUSH PRIVILEGES');
    expect(await channelOf(`${url}?allowPublicKeyRetrieval=false`)).toContain('RSA public key');
  });

  test('no parameter changes how an answer is read', async () => {
    const { project } = await fencedOnMysql(
      '?supportBigNumbers=true&bigNumberStrings=true&rowsAsArray=true&typeCast=false',
    );
    expect(await project.tick('10:00:01')).toEqual(['a PASS ok']);
  });
});
