import { expect, test } from 'vitest';
import { redact } from '../../src/errors/redact.ts';

const DATABASE = 'mysql://app:p%40ss%2F%EA%B0%80word@db/shop_production?ssl-mode=VERIFY_IDENTITY';

test.each([
  [DATABASE, DATABASE],
  [DATABASE, 'p@ss/가word'],
  [DATABASE, 'p%40ss%2F%EA%B0%80word'],
  [DATABASE, 'p%40ss/%ea%b0%80word'],
  ['mysql://app:root@db/shop', 'root'],
  ['mysql://app@db/shop?password=hunter22', 'hunter22'],
  ['https://hooks.example/services/T1/B2/x7Yq2LmN0pRs', 'x7Yq2LmN0pRs'],
  ['https://chat.example/hook?key=x7Yq%2B2LmN0pRs', 'x7Yq+2LmN0pRs'],
  ['https://me:hunter22@monitor.example/', 'hunter22'],
  ['Ab+cd/EFgh==', 'Ab%2Bcd%2FEFgh%3D%3D'],
  ['Ab%2Bcd%2FEFgh%3D%3D', 'Ab+cd/EFgh=='],
  ['100%(sure.*', '100%(sure.*'],
])('of %s, %s is blanked', (secret, shown) => {
  expect(redact(`E_${shown} twice ${shown}`, [secret])).toBe('E_[redacted] twice [redacted]');
});

test('what is no secret stays, also a word that holds a short password', () => {
  const text = 'app on shop_production: VERIFY_IDENTITY, 3 roots, services';
  expect(redact(text, [DATABASE, 'mysql://app:root@db/', 'mysql://app@db/', 'https://a/services', ''])).toBe(
    text,
  );
});

test('a secret as long as a certificate chain is blanked', () => {
  const secret = 'a/'.repeat(20_000);
  expect(redact(`${secret} ${encodeURIComponent(secret)}`, [secret])).toBe('[redacted] [redacted]');
});

test('a secret that starts with another is blanked whole', () => {
  expect(redact('abcdefgh-ijkl', ['abcdefgh', 'abcdefgh-ijkl'])).toBe('[redacted]');
});
