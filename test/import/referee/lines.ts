/** Crontab commands, built from the flags and wrappers that people use. Every URL in them is under `origin`. */
import fc from 'fast-check';
import { shellCommand } from '../../../src/errors/quote.ts';

const BASE62 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const TOKEN = 'open-sesame';
const JSON_HEADER = 'Content-Type: application/json';

export function variablesOf(origin) {
  return { API: origin, OPTS: '-m 30 -X POST', CURL: '/usr/bin/curl -sS', DAYS: '3', CRON_TOKEN: TOKEN };
}

/** Each has the `secrets` that it sends, and its number as the first part of its paths. */
export function generateLines(origin, count, seed) {
  const dice = fc.array(fc.noBias(fc.nat()), { minLength: 400, maxLength: 400 });
  return fc.sample(dice, { seed, numRuns: count }).map((rolls, index) => lineOf(origin, index, rolls));
}

function lineOf(origin, index, rolls) {
  const pick = (...choices) => choices[rolls.pop() % choices.length];
  const now = (choice) => (typeof choice === 'function' ? choice() : choice);
  const some = (most, ...choices) =>
    Array.from({ length: rolls.pop() % (most + 1) }, () => now(pick(...choices)));
  const rarely = (...choices) => (rolls.pop() % 5 === 0 ? now(pick(...choices)) : '');
  const quote = (word) =>
    pick(true, false) ? shellCommand([word]) : `"${word.replace(/["$`\\]/g, '\\$&')}"`;

  const secrets = [TOKEN];
  const keep = (secret) => secrets[secrets.push(secret) - 1];
  const random = (alphabet, length) => Array.from({ length }, () => pick(...alphabet)).join('');
  /** A key is known by its looks, and a password only by the name that it stands under. */
  const key = () =>
    keep(pick(0, 1) ? random(BASE62, pick(32, 43)) : random('0123456789abcdef', pick(32, 40)));
  const password = () =>
    keep(`${pick('hunter', 'Tr0ub4dor', 'swordfish')}${index}${pick('', '', '!', '=', '@x', '/+')}`);

  const isCurl = pick(true, true, false);
  const header = () =>
    now(
      pick(
        ...['Accept: application/json', JSON_HEADER, 'content-type:text/plain', 'X-Tenant: 7', 'X-Tenant: 8'],
        ...[
          'X-Note: it\'s "100%" $5',
          'X-Empty:',
          'Accept:',
          'User-Agent: nightly/1',
          'Host: shop.test',
          'X-Name: 한글',
        ],
        () => `Authorization: Bearer ${password()}`,
        () => `X-Api-Key: ${password()}`,
        () => `X-Hook: ${key()}`,
        () => `Cookie: sid=${password()}`,
        () => `x-cron-token: ${key()}`,
      ),
    );
  const body = () =>
    now(
      pick(
        ...[
          'a=1&b=two+words',
          '{"days":3}',
          '{ "id": 12345678901234567890, "n": 1.0 }',
          '[1,"한글"]',
          '',
          '50% off',
        ],
        // biome-ignore lint/suspicious/noTemplateCurlyInString: it must arrive as written
        ...['{"text":"${CRON_KEY}"}', ' padded ', 'null'],
        () => `user=cron&password=${password()}`,
        () => `{"auth":{"user":"cron","value":"${password()}"},"n":1}`,
        () => `{"hook": "${key()}"}`,
        () => `<job><secret>${password()}</secret></job>`,
      ),
    );
  const curlOption = [
    ...[
      '-s',
      '-fsS',
      '-o /dev/null',
      '-m 30',
      '--max-time 20.5',
      '-L',
      '-k',
      '-g',
      '--compressed',
      '-4',
      '$OPTS',
    ],
    ...[
      '--retry 1 --retry-delay 1',
      '-I',
      '-G',
      '-XPOST',
      '-X PUT',
      '--request DELETE',
      '-sX PATCH',
      '-X GET',
    ],
    ...['-A nightly', "-A ''", '-e http://shop.test/', "-H 'X-Empty;'", '-H "X-Auth: $CRON_TOKEN"', '-F a=1'],
    ...Array(6).fill(() => `${pick('-H ', '--header ', '-sH')}${quote(header())}`),
    ...Array(4).fill(
      () => `${pick('-d', '--data', '--data-raw', '--data-binary', '--json')} ${quote(body())}`,
    ),
    () => `--data-urlencode ${quote(pick('note=a b&c/한글', '=a=b', 'plain text'))}`,
    () => `--data-urlencode ${quote(`token=${password()}`)}`,
    () => `-u ${quote(`cron:${password()}`)}`,
    () => `-b ${quote(`session=${password()}`)}`,
    () => `--oauth2-bearer ${key()}`,
  ];
  const wgetOption = [
    ...[
      '-q',
      '-nv',
      '--spider',
      '-T 20',
      '--timeout=20',
      '-t 1',
      '--max-redirect=0',
      '--no-cache',
      '-U nightly',
    ],
    ...['--referer=http://shop.test/', '--auth-no-challenge', '--method=DELETE', '--no-check-certificate'],
    ...Array(4).fill(() => `--header${pick(' ', '=')}${quote(header())}`),
    ...Array(2).fill(() => `--post-data=${quote(body())}`),
    () => `--method=${pick('PUT', 'patch')} --body-data ${quote(body())}`,
    () => `--user cron --password ${quote(password())}`,
  ];

  const url = () => {
    const segments = some(2, 'cron', 'run.php', '정산', 'a%2Fb', 'a;b', 'x/../y', '{a,b}', 'shard[1-3]', key);
    const reply = rarely('/moved', '/busy', '/private');
    const parameters = some(
      2,
      ...['days=3', 'next=/a?b=1', 'q=a+b%20c', 'flag', 'ids[]=1', "who=o'neil", 'empty=', ''],
      () => `token=${password()}`,
      () => `code=${key()}`,
    );
    const query = parameters.length > 0 ? `?${parameters.join('&')}` : '';
    const rest = quote(`/${[index, ...segments].join('/')}${reply}${query}${rarely('#top')}`);
    const login = () => origin.replace('//', `//cron:${key()}@`);
    const start = now(pick(origin, origin, '$API', '"$API"', origin.replace('http://', ''), login));
    return start + rest + rarely('/$CRON_TOKEN', '/$DAYS');
  };

  const options = some(4, ...(isCurl ? curlOption : wgetOption));
  const client = isCurl ? pick('curl', 'curl', '$CURL') : pick('wget -qO-', '/usr/bin/wget -O /dev/null');
  const call = [client, ...pick([...options, url()], [url(), ...options]), rarely(url)].join(' ');
  const wrapped = pick(
    ...Array(4).fill(call),
    `timeout 60 ${call}`,
    `nice -n 19 env A=1 ${call}`,
    `flock -n ${index}.lock ${call}`,
    `flock -w 5 ${index}.lock -c ${shellCommand([call])}`,
    `sh -c ${shellCommand([call])}`,
    `cd . && ${call}`,
    `(sleep 0; ${call})`,
    `DAYS=7; ${call}`,
  );
  const tail = pick('', '', ' >/dev/null 2>&1', ' >>out.log', ' | cat', ' || true', ' # nightly');
  return { command: wrapped + tail, secrets };
}
