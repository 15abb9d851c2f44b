import { expect, test } from 'vitest';
import { setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';

const PAGE = '<!DOCTYPE html>\n<html><body>Shop</body></html>';

test('a web page is no PASS, unless the job says what it expects', async () => {
  const replies = {
    page: [200, PAGE],
    commented: [200, '\uFEFF\n<!-- built at noon -->\n<html lang="ko"></html>'],
    xhtml: [200, `<?xml version="1.0"?>\n${PAGE}`],
    // Express sends any string as text/html.
    word: [200, 'ok'],
    xml: [200, '<?xml version="1.0"?><header>ok</header>'],
    expected: [200, PAGE, { status: [200] }],
    found: [302, PAGE, { status: [302] }],
    moved: [301, '', { status: [302] }],
  };
  const jobs = Object.entries(replies).map(([name, reply]) => job(name, '* * * * *', { expect: reply[2] }));
  const { api, project } = await setUpInProcess({ defaults: { retries: 0 }, jobs });
  api.handle = ({ job }, response) =>
    response.writeHead(replies[job][0], { 'content-type': 'text/html' }).end(replies[job][1]);
  expect(await project.tick('10:00:01')).toEqual([
    'page FAIL unexpected-reply',
    'commented FAIL unexpected-reply',
    'xhtml FAIL unexpected-reply',
    'word PASS ok',
    'xml PASS ok',
    'expected PASS ok',
    'found PASS ok',
    'moved FAIL redirect',
  ]);
});

test('an imported line goes on passing with its page', async () => {
  const { api, project } = await setUpInProcess([], {}, 'CRON_');
  api.handle = (_, response) => response.end(PAGE);
  project.write('table', `* * * * * curl ${api.url}/cron\n`);
  project.setManifest((await project.run('import table')).stdout);
  expect(project.read('dispatch.yaml')).toContain('expect:');
  expect(await project.tick('10:00:01')).toEqual(['cron PASS ok']);
});
