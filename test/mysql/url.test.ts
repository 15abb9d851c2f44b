import { expect, test } from 'vitest';
import { parseMysqlUrl } from '../../src/mysql/url.ts';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

const BASE = 'mysql://app:s3cret@localhost/jobs';

test.each([
  ['', 'PREFERRED'],
  ['useSSL=false', 'PREFERRED'],
  ['socketPath=/run/mysqld.sock', 'DISABLED'],
  ['socketPath=/run/mysqld.sock&ssl-mode=REQUIRED', 'REQUIRED'],
  ['ssl-mode=DISABLED', 'DISABLED'],
  ['ssl-mode=REQUIRED', 'REQUIRED'],
  ['sslmode=require', 'REQUIRED'],
  ['sslMode=verify-full', 'VERIFY_IDENTITY'],
  ['ssl_ca=/ca.pem', 'VERIFY_CA'],
  ['ssl-mode=REQUIRED&ssl-mode=DISABLED', 'REQUIRED'],
  ['ssl-mode=VERIFY_IDENTITY&ssl-ca=/ca.pem', 'VERIFY_IDENTITY'],
  ['ssl-cert=/cert.pem&ssl-key=/key.pem', 'REQUIRED'],
  ['ssl', 'REQUIRED'],
  ['ssl=true', 'REQUIRED'],
  ['useSSL=true', 'REQUIRED'],
  ['tls=skip-verify', 'REQUIRED'],
  ['sslaccept=strict', 'VERIFY_IDENTITY'],
  ['verifyServerCertificate=true', 'VERIFY_IDENTITY'],
])('on loopback, ?%s is %s', (query, mode) => {
  expect(parseMysqlUrl(`${BASE}?${query}`).tls.mode).toBe(mode);
});

test.each([
  ['db.example/jobs', 'VERIFY_IDENTITY'],
  ['db.example/jobs?useSSL=true', 'VERIFY_IDENTITY'],
  ['db.example/jobs?ssl-cert=/cert.pem&ssl-key=/key.pem', 'VERIFY_IDENTITY'],
  ['db.example/jobs?ssl-mode=PREFERRED', 'PREFERRED'],
  ['db.example/jobs?ssl-mode=DISABLED', 'DISABLED'],
  ['db.example/jobs?socketPath=/run/mysqld.sock', 'DISABLED'],
  // The driver then connects to the host.
  ['db.example/jobs?socketPath=', 'VERIFY_IDENTITY'],
  ['db.example/jobs?socketPath=null', 'VERIFY_IDENTITY'],
  ['192.0.2.1/jobs?ssl-ca=/ca.pem', 'VERIFY_CA'],
  ['LOCALHOST/jobs', 'PREFERRED'],
])('%s is %s', (address, mode) => {
  expect(parseMysqlUrl(`mysql://app@${address}`).tls.mode).toBe(mode);
});

test.each([
  [`${BASE}?ssl-mode=s3cret`, 'one of DISABLED'],
  [`${BASE}?ssl-mode=VERIFY_CA`, 'needs ssl-ca'],
  [`${BASE}?ssl-ca=ca.pem`, 'absolute path'],
  [`${BASE}?sslcert=/ca.pem`, 'goes in ssl-ca'],
  [`${BASE}?ssl={s3cret`, 'JSON'],
  [`${BASE}?ssl={}&ssl-mode=VERIFY_IDENTITY`, 'found both'],
  ['mysql://app@[::1]/jobs?ssl-mode=VERIFY_IDENTITY', 'needs a host name'],
  ['mysql://app@127.0.0.1/jobs?ssl-mode=VERIFY_IDENTITY', 'needs a host name'],
  ['mysql://app:s3cret@192.0.2.1/jobs', 'add ssl-ca'],
  ['mysql://app:12?s3cret@db.example/jobs', 'percent-encoded'],
])('%s is refused', (url, cause) => {
  expect(() => parseMysqlUrl(url)).toThrow(cause);
  expect(() => parseMysqlUrl(url)).not.toThrow('s3cret');
});

test('validate notes what is ignored or reworded, and --strict lets it pass', async () => {
  const { project } = await setUp([job('a')], {
    DISPATCH_STORE_URL: `'${BASE}?bigNumberStrings=true&compress=true'`,
    DEV_CRON_FENCE_URL: `${BASE}?useSSL=true`,
  });
  expect(await project.json('validate --strict')).toMatchObject({
    ok: true,
    notes: [
      { message: expect.stringContaining('"useSSL" is read as ssl-mode=REQUIRED') },
      { message: 'DISPATCH_STORE_URL: the parameter "bigNumberStrings" is ignored' },
    ],
  });
});
