import { expect, test } from 'vitest';
import { readCalls } from '../../src/crontab/calls.ts';

const HEAD = 'API=http://127.0.0.1:3002\nTOKEN=hunter2\nCURL="/usr/bin/curl -fsS"\n';
const URL = 'http://127.0.0.1:3002/cron/a';
const read = (command) => readCalls(`${HEAD}0 9 * * * ${command}\n`);

test.each([
  [`curl ${URL}`, {}],
  [`/usr/bin/curl -sSf -o /dev/null "${URL}" >/dev/null 2>&1`, {}],
  [`curl -s -H "x-cron-token: $TOKEN" \${API}/cron/a >> /var/log/a-$(date +\\%F).log # nightly`, {}],
  [`$CURL --header 'Authorization: Bearer hunter2' --url $API/cron/a | logger -t cron || true`, {}],
  [`curl -H "x-cron-token: $(cat /etc/token)" -u user:hunter2 127.0.0.1:3002/cron/a`, {}],
  [`root curl ${URL}`, {}],
  [`www-data cd /srv && /usr/bin/flock -n /tmp/a.lock timeout -k 5 2m curl ${URL}`, { timeout: 120_000 }],
  [`flock -w 5 /tmp/a.lock -c "curl -m30 ${URL}"`, { timeout: 30_000 }],
  [`nice -n 19 bash -lc 'wget -qO- ${URL}'`, {}],
  [
    `wget -nv -O /dev/null --timeout=20 --post-data='{"a":1}' ${URL}`,
    { method: 'POST', body: { a: 1 }, timeout: 20_000 },
  ],
  [`curl -XPOST ${URL}`, { method: 'POST', body: undefined }],
  [`curl "${URL}?days=3&token=hunter2&api_key=$TOKEN"`, { path: '/cron/a?days=3' }],
  [`curl http://user:hunter2@127.0.0.1:3002/cron/a`, {}],
])('%s is converted', (command, call) => {
  const found = read(command);
  expect(found).toMatchObject({
    unconverted: [],
    calls: [{ origin: 'http://127.0.0.1:3002', path: '/cron/a', method: 'GET', enabled: true, ...call }],
  });
  expect(JSON.stringify(found)).not.toContain('hunter2');
});

test.each([
  ['/usr/local/bin/backup.sh hunter2', /not a curl or wget/],
  [`echo curl ${URL}`, /not a curl or wget/],
  ['curl https://api.example.invalid/a', /loopback/],
  [`curl -X DELETE ${URL}`, /neither GET nor POST/],
  [`curl -d a=hunter2 ${URL}`, /not JSON/],
  [`curl -d '{"password":"hunter2"}' ${URL}`, /secret/],
  [`curl $API/cron/$TOKEN`, /secret/],
  [`curl $UNSET/a`, /not set here/],
  [`curl -F file=@x ${URL}`, /option -F/],
  [`curl -w %{http_code} ${URL}`, /unescaped %/],
  [`curl ${URL} && curl ${URL}2`, /depends on/],
  [`test -f /run/leader && curl ${URL}`, /another command/],
  [`curl "${URL}`, /unclosed quote/],
])('%s is listed as not converted', (command, why) => {
  const found = read(command);
  expect(found).toMatchObject({ calls: [], unconverted: [{ line: 4, message: expect.stringMatching(why) }] });
  expect(JSON.stringify(found)).not.toContain('hunter2');
});

test('a commented-out call is disabled, prose is ignored, and CRLF changes nothing', () => {
  const text = `# m h dom mon dow command\n# 5 of these jobs are for the review team\n#0 0 * * * curl ${URL}\n@hourly curl ${URL}; curl ${URL}2\n@reboot curl ${URL}\n`;
  expect(readCalls(text)).toMatchObject({
    calls: [{ line: 3, enabled: false }, { line: 4, enabled: true }, { path: '/cron/a2' }],
    unconverted: [{ line: 5 }],
  });
  expect(readCalls(text.replaceAll('\n', '\r\n'))).toEqual(readCalls(text));
});

test('what a job will do without is named', () => {
  expect(read(`curl -L -H 'X-Tenant: 7' ${URL}`).notes).toEqual([
    { line: 4, message: 'the job does without following redirects, the header X-Tenant' },
  ]);
});
