/** What `import` makes of a line. referee.test.ts compares that with what the real clients send. */
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readCalls } from '../../src/import/calls.ts';
import { manifestOf } from '../../src/import/manifest.ts';

const HEAD = 'API=http://127.0.0.1:3002\nTOKEN=hunter2\nCURL="/usr/bin/curl -fsS"\nOPTS=-m 30 -X POST\n';
const URL = 'http://127.0.0.1:3002/cron/a';
const KEY = 'Zk3vQ9xT7bLm2RpW8sYd4HnC';
const FORM = { 'Content-Type': 'application/x-www-form-urlencoded' };
const secret = (name) => `\${${name}}`;

/** Whatever the lines are, no secret may show. */
function imported(...lines) {
  const found = readCalls(`${HEAD}${lines.join('\n')}\n`);
  const manifest = manifestOf(found, 'production', 'UTC');
  expect(JSON.stringify([manifest, found.warnings, found.unconverted])).not.toMatch(
    new RegExp(`hunter2|${KEY}`),
  );
  return {
    ...found,
    jobs: parse(manifest).jobs,
    said: found.warnings.map(({ message }) => message).join('\n'),
  };
}
const daily = (command) => imported(`0 9 * * * ${command}`);

test.each([
  [`curl ${URL}`, {}],
  [`/usr/bin/curl -sSf -o /dev/null "${URL}" >/dev/null 2>&1`, {}],
  [`curl -s -H "x-cron-token: $TOKEN" \${API}/cron/a >> /var/log/a-$(date +\\%F).log # nightly`, {}],
  [`$CURL --url $API/cron/a | logger -t cron || true`, {}],
  [`root curl ${URL}`, {}],
  [`www-data cd /srv && /usr/bin/flock -n /tmp/a.lock timeout -k 5 2m curl ${URL}`, { timeout: '120s' }],
  [`flock -w 5 /tmp/a.lock -c "curl -m30 ${URL}"`, { timeout: '30s' }],
  [`timeout 30 curl -m 600 ${URL}`, { timeout: '30s' }],
  [`nice -n 19 bash -lc 'wget --timeout=1 -qO- ${URL}'`, {}],
  [`curl $OPTS ${URL}`, { method: 'POST', timeout: '30s' }],
  [`wget --spider ${URL}`, { method: 'HEAD' }],
  [`curl -X DELETE -H 'Accept: text/csv' ${URL}`, { method: 'DELETE', headers: { Accept: 'text/csv' } }],
  [`curl -d '{"a":1}' ${URL}`, { method: 'POST', headers: FORM, body_text: '{"a":1}' }],
  [`curl -H 'content-type: application/json' -d '{"a":1}' ${URL}`, { method: 'POST', body: { a: 1 } }],
  [`curl '${URL}?next=/a?b=1'`, { path: '/cron/a?next=/a?b=1' }],
  [`curl '${URL}?max_tokens=100'`, { path: '/cron/a?max_tokens=100' }],
  [`curl '${URL}?key1=sesame&keyword=a'`, { path: `/cron/a?key1=${secret('KEY1')}&keyword=a` }],
  [`curl '${URL}?secret_user=sesame'`, { path: `/cron/a?secret_user=${secret('SECRET_USER')}` }],
  [`curl '${URL}?password=123'`, { path: `/cron/a?password=${secret('PASSWORD')}` }],
  [`curl -H 'X-Key-Value: sesame' ${URL}`, { headers: { 'X-Key-Value': secret('X_KEY_VALUE') } }],
  [`curl -H 'X-Form: ${secret('name')}' ${URL}`, { headers: { 'X-Form': `$${secret('name')}` } }],
  [`curl ${URL}/${KEY}`, { path: `/cron/a/${secret('CRON_KEY')}` }],
  [`curl ${URL}/$TOKEN`, { path: `/cron/a/${secret('TOKEN')}` }],
  [`curl "${URL}?days=3&api_key=$API_KEY"`, { path: `/cron/a?days=3&api_key=${secret('API_KEY')}` }],
  [`SECRET_URL=${URL}/hunter2; curl $SECRET_URL`, { path: `/cron/a/${secret('SECRET_URL')}` }],
  [`curl -u me:hunter2 ${URL}`, { headers: { Authorization: `Basic ${secret('AUTHORIZATION')}` } }],
  [`curl -H "X-Key: $(cat /etc/a)" ${URL}`, { headers: { 'X-Key': secret('X_KEY') } }],
  [`curl -d a=1 -d pw=${KEY} ${URL}`, { method: 'POST', headers: FORM, body_text: `a=1&pw=${secret('PW')}` }],
])('%s is converted', (command, job) => {
  const { jobs, unconverted } = daily(command);
  expect([unconverted, jobs]).toEqual([[], [{ name: 'a', schedule: '0 9 * * *', path: '/cron/a', ...job }]]);
});

test.each([
  ['0 9 * * * /usr/local/bin/backup.sh hunter2', /not a curl or wget/],
  [`0 9 * * * echo curl ${URL}`, /not a curl or wget/],
  ['0 9 * * * curl https://api.example.invalid/a', /loopback/],
  [`0 9 * * * curl -X PURGE ${URL}`, /its method/],
  [`0 9 * * * curl -d @job.json ${URL}`, /from a file/],
  [`0 9 * * * curl ${URL}?day=$(date +\\%F)`, /holds a command/],
  [`0 9 * * * curl $UNSET/a`, /not set here/],
  [`0 9 * * * curl -F file=@x ${URL}`, /option -F/],
  [`0 9 * * * curl -w %{http_code} ${URL}`, /unescaped %/],
  [`0 9 * * * curl ${URL} && curl ${URL}2`, /depends on/],
  [`0 9 * * * true || curl ${URL}`, /depends on/],
  [`0 9 * * * test -f /run/leader && curl ${URL}`, /another command/],
  [`0 9 * * * curl "${URL}`, /unclosed quote/],
  [`0 9 * * * curl "${URL}/[1-999]"`, /more than 100 URLs/],
  [`0 9 * * PW=hunter2 curl ${URL}`, /has 4 time fields/],
  [`0 0 9 * * * curl ${URL}`, /has 6 time fields/],
  [`0~30 9 * * * curl ${URL}`, /at random/],
  [`@reboot curl ${URL}`, /when the host starts/],
])('%s is listed as not converted', (line, why) => {
  expect(imported(line)).toMatchObject({
    calls: [],
    unconverted: [{ line: 5, message: expect.stringMatching(why) }],
  });
});

test('both halves of a continued line are refused for that reason', () => {
  const reason = expect.stringContaining('backslash');
  expect(imported('0 9 * * * curl -s \\', `  ${URL}`).unconverted).toEqual([
    { line: 5, message: reason },
    { line: 6, message: reason },
  ]);
});

test.each([
  [`curl ${URL}`, /no time limit.* the job has 5m/],
  [`wget --timeout=1 ${URL}`, /limits silence/],
  [`wget ${URL}`, /follows redirects/],
  [`curl -L ${URL}`, /follows redirects/],
  [`curl --retry 3 ${URL}`, /again after a failure/],
  [`flock -n /tmp/a curl ${URL}`, /takes a lock/],
  [`curl -H 'Host: shop' ${URL}`, /header host/],
  [`curl ${URL} > /srv/sitemap.xml`, /to a file/],
  [`curl ${URL} && echo ok`, /runs `echo`/],
  [`curl ${URL}?a=1&b=2`, /unquoted &/],
  [`curl -u "me:$(cat ~/.pw)" ${URL}`, /set AUTHORIZATION to the base64 of user:password/],
  [`sleep 90; curl ${URL}`, /sleeps/],
  [`. /etc/api.env; curl ${URL}/$CRON_SECRET`, /set CRON_SECRET/],
])('%s is converted with a warning', (command, difference) => {
  expect(daily(command).said).toMatch(difference);
});

test('a line that a job repeats in full has no warning', () => {
  const wget = `timeout 9 wget -qO- -t 1 --max-redirect=0 ${URL}`;
  expect(daily(`cd /srv && curl -fsS -m 9 ${URL} >/dev/null 2>&1; ${wget}`).warnings).toEqual([]);
});

test('each URL of a glob is a job', () => {
  expect(daily(`curl "$API/c/{a,b}" $API/shard[1-3]`).jobs.map(({ name }) => name)).toEqual([
    'a',
    'b',
    'shard1',
    'shard2',
    'shard3',
  ]);
});

test.each([
  ['* * * * *', ['', 'sleep 30;'], ['30s']],
  ['* * * * *', ['sleep 40 &&', '', 'sleep 20s;'], ['20s']],
  ['*/5 9-11 * * 1-5', ['', 'sleep 10;'], ['0,10 */5 9,10,11 ? * MON-FRI']],
  ['0 9 1 * *', ['sleep 15;'], ['15 0 9 1 * ?']],
  ['* * * * *', ['', ''], ['* * * * *', '* * * * *']],
])('"%s" behind %j becomes %j', (fields, sleeps, schedules) => {
  const { jobs } = imported(...sleeps.map((sleep) => `${fields} ${sleep} curl ${URL}`));
  expect(jobs.map(({ schedule }) => schedule)).toEqual(schedules);
});

test('a secret has one name wherever it turns up, and never a name that means something else', () => {
  const { jobs, secrets } = imported(
    `@daily curl ${URL}/opensesame`,
    `@daily curl '${URL}?cron_token=opensesame&key=other-one&text=${secret('KEY')}' -g`,
  );
  expect([jobs[0].path, Object.fromEntries(secrets)]).toEqual([
    `/cron/a/${secret('CRON_KEY')}`,
    { CRON_KEY: 'opensesame', KEY_2: 'other-one' },
  ]);
  expect([...daily(`curl ${URL}?cron_token=opensesame`).secrets.keys()]).toEqual(['JOB_CRON_TOKEN']);
});

test('a commented-out call is disabled, prose is ignored, and CRLF changes nothing', () => {
  const text = `# m h dom mon dow command\n# 5 of these jobs still use curl for now\n#0 0 * * * curl ${URL}\n-@hourly curl ${URL}; curl ${URL}2\n@reboot curl ${URL}\n`;
  expect(readCalls(text)).toMatchObject({
    calls: [{ line: 3, enabled: false }, { line: 4, enabled: true }, { path: '/cron/a2' }],
    unconverted: [{ line: 5 }],
  });
  expect(readCalls(text.replaceAll('\n', '\r\n'))).toEqual(readCalls(text));
});

test('a refused line leaves no name under secrets, and a user name is no secret', () => {
  const { secrets, jobs } = imported(
    'AUTH_USER=cron',
    `@daily curl "${URL}?key=$API_KEY&day=$(date)"`,
    `@daily curl ${URL}`,
  );
  expect([secrets.size, jobs[0].path]).toEqual([0, '/cron/a']);
});
