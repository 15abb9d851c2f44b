import { expect, test } from 'vitest';
import { useApi } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';

const KEY = 'Ab+cd/EFgh0123456789==';
const at = '09:00';
const item = (locdate, dateName = '임시공휴일', isHoliday = 'Y') => ({
  locdate,
  dateName,
  isHoliday,
  dateKind: '01',
  seq: 1,
});
const page = (items, totalCount = items.length) =>
  JSON.stringify({
    response: {
      header: { resultCode: '00', resultMsg: 'NORMAL SERVICE.' },
      body: {
        items: items.length === 0 ? '' : { item: items.length === 1 ? items[0] : items },
        numOfRows: 10,
        pageNo: 1,
        totalCount,
      },
    },
  });
const jsonError = (code) =>
  JSON.stringify({
    OpenAPI_ServiceResponse: { cmmMsgHeader: { errMsg: 'SERVICE ERROR', returnReasonCode: code } },
  });
const xmlError = (code) =>
  `<OpenAPI_ServiceResponse><cmmMsgHeader><returnReasonCode>${code}</returnReasonCode></cmmMsgHeader></OpenAPI_ServiceResponse>`;

/** A service that has the bundled 2026 and `extra`, no 2027, and pages of ten whatever is asked for. */
async function withKasi(extra = [item(20260310)], key = KEY) {
  const kasi = await useApi();
  const { project } = await setUpInProcess([job('a', '0 10 * * *')], {
    KASI_SERVICE_KEY: key,
    KASI_BASE_URL: `${kasi.url}/service/`,
  });
  const items = [
    ...(await project.json('calendar 2026')).map(({ date, name }) =>
      item(Number(date.replaceAll('-', '')), name),
    ),
    ...extra,
  ];
  kasi.handle = ({ url }, response) => {
    const { pathname, searchParams: query } = new URL(url, kasi.url);
    if (pathname !== '/service/getRestDeInfo' || query.get('serviceKey') !== KEY)
      return response.writeHead(403).end(jsonError('30'));
    const all = query.get('solYear') === '2026' ? items : [];
    response.end(page(all.slice(query.get('pageNo') * 10 - 10, query.get('pageNo') * 10), all.length));
  };
  return { kasi, project, items };
}

test.each([KEY, encodeURIComponent(KEY)])(
  'with the key as %s, a temporary holiday is synced and stops a workday job',
  async (key) => {
    const { project } = await withKasi(
      [item(20260310), item(20260310, '또 하나'), item(20260311, '기념일', 'N')],
      key,
    );
    expect(await project.run('calendar sync', { at })).toEqual({
      code: 0,
      stdout: '2026: synced; added 2026-03-10 임시공휴일, 또 하나\n2027: not published yet',
      stderr: '',
    });
    expect([await project.tick('10:00:01'), await project.tick('2026-03-11 10:00:01')]).toEqual([
      ['a SKIP holiday'],
      ['a PASS ok'],
    ]);
    expect(await project.json('calendar 2026')).toContainEqual({
      date: '2026-03-10',
      name: '임시공휴일, 또 하나',
      source: 'kasi',
    });
    expect(await project.json('calendar 2027')).toContainEqual(
      expect.objectContaining({ date: '2027-01-01', source: 'bundled' }),
    );
  },
);

test('a day that KASI added goes when KASI drops it, and a renamed one is no change', async () => {
  const { project, items } = await withKasi();
  await project.run('calendar sync', { at });
  items.pop();
  items[0].dateName = '새 이름';
  const [year] = await project.json('calendar sync', { at });
  expect([year.added, year.removed, year.kept]).toEqual([{}, { '2026-03-10': '임시공휴일' }, {}]);
});

test('a year that lags removes no holiday of the table, and the difference is named until it is settled', async () => {
  const { project, items } = await withKasi([]);
  // Eleven also leave one item alone on the last page.
  const lacking = items.splice(11);
  const { stdout } = await project.run('calendar sync', { at });
  expect(stdout).toMatch(
    /^2026: synced; no change; .*KASI lacks the bundled 2026-12-25 기독탄신일, which stays/,
  );
  expect(stdout.match(/KASI lacks/g)).toHaveLength(lacking.length);
  expect(await project.json('workday 2026-12-25')).toMatchObject({ reason: 'holiday' });

  const differences = async () =>
    (await project.json('status', { at: '2026-12-01 09:00' })).warnings.filter(
      ({ code }) => code === 'kasi-differs',
    );
  expect(await differences()).toMatchObject([
    { message: expect.stringContaining('stay: 2026-12-25 기독탄신일.') },
  ]);
  project.setManifest({ calendar: { workdays: ['2026-12-25'] }, jobs: [job('a')] });
  expect(await differences()).toEqual([]);
});

test('no failed, partial or empty answer replaces good data, or shows the key', async () => {
  const { kasi, project } = await withKasi();
  await project.run('calendar sync', { at });
  const good = await project.json('calendar 2026');
  const answers = [
    ...['20', '30', '31'].map((code) => [403, jsonError(code), /refused the key/]),
    [200, xmlError('12'), /code 12: the service is gone/],
    [200, xmlError('32'), /code 32: .*IP address/],
    [200, xmlError('77'), /code 77: look it up/],
    [200, xmlError('22'), /daily quota/],
    [200, xmlError('30'), /refused the key/],
    [401, `Unauthorized ${KEY}`, /HTTP 401/],
    [200, 'Unexpected errors', /without a list/],
    [200, page([]), /no holidays/],
    [200, page([item(20260101)], 19), /announced 19 days and sent 1/],
    [200, page([item(20260101), item(20260301)]).slice(0, -20), /without a list/],
    [200, page([item(20250101)]), /not a day of 2026/],
    [200, page([item(20260230)]), /real date/],
  ];
  for (const [status, body, message] of answers) {
    kasi.handle = (_, response) => response.writeHead(status).end(body);
    const { code, stdout, stderr } = await project.run('calendar sync', { at });
    expect([code, stdout]).toEqual([1, expect.stringMatching(message)]);
    expect(stdout + stderr).not.toContain('EFgh');
  }
  expect(await project.json('calendar 2026')).toEqual(good);
});

test.each(['01', '04', '05', '23'])('code %s is tried again', async (code) => {
  const { kasi, project } = await withKasi();
  const working = kasi.handle;
  kasi.handle = (request, response) =>
    kasi.requests.length === 1 ? response.end(xmlError(code)) : working(request, response);
  expect((await project.run('calendar sync', { at })).code).toBe(0);
});

test('a tick refreshes after its jobs, once a day, and after a failure once an hour', async () => {
  const { kasi, project } = await withKasi();
  const asks = async (time) => {
    kasi.requests.length = 0;
    expect((await project.run([], { at: time })).code).toBe(0);
    return kasi.requests.length > 0;
  };
  expect([await asks('10:00:01'), await asks('23:59:01')]).toEqual([true, false]);
  expect(project.log().slice(0, 2)).toMatchObject([{ outcome: 'PASS' }, { event: 'calendar-synced' }]);

  kasi.handle = (_, response) => response.destroy();
  const day = '2026-03-13';
  expect([
    await asks(`${day} 00:00:01`),
    await asks(`${day} 00:59:01`),
    await asks(`${day} 01:00:01`),
  ]).toEqual([true, false, true]);
  expect(await project.json('status', { at: `${day} 01:00:30` })).toMatchObject({
    // The two days without a tick are a problem, and KASI is not.
    problems: [{ code: 'job-missed' }],
    warnings: [{ code: 'kasi-stale' }],
  });
});
