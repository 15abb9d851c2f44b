/** Runs crontab lines with the real curl and wget, runs what `import` makes of them, and compares what arrives. */
import { unescape as decodeLeniently } from 'node:querystring';
import { isDeepStrictEqual } from 'node:util';
import { execa } from 'execa';
import pLimit from 'p-limit';
import { startApi } from '../../support/api.ts';
import { createProject, TOKEN } from '../../support/project.ts';
import { generateLines, variablesOf } from './lines.ts';

const LINES_IN_A_CRONTAB = 100;

/** What the connection needs, and what dispatch is documented to add. */
const NOT_COMPARED = /^(connection|content-length|idempotency-key|traceparent|x-dispatch-.*)$/;

/** A warning excuses a difference only if it is about that part. For a header, it must name it. */
const EXCUSES = {
  'number of requests': /redirects|again after a failure|once the API asks|some APIs refuse/,
  'no call': /some APIs refuse/,
  method: /method/,
  address: /URL/,
  body: /body/,
  'accept-encoding': /compressed/,
  authorization: /password/,
};

export async function referee(count, seed) {
  await Promise.all(['curl', 'wget'].map((client) => execa(client, ['--version']))).catch(() => {
    throw new Error('The referee needs curl and wget. Run: sh ops/test-parts.sh');
  });
  const api = await startApi(reply);
  const verdicts = [];
  try {
    const lines = generateLines(api.url, count, seed).map((line, index) => ({ ...line, index }));
    while (lines.length > 0) verdicts.push(...(await evaluate(api, lines.splice(0, LINES_IN_A_CRONTAB))));
  } finally {
    api.stop();
  }
  const having = (kind) => verdicts.filter((verdict) => verdict.kind === kind);
  return {
    same: having('same').length,
    named: having('named').length,
    refused: having('refused').length,
    silent: having('silent'),
    leaked: verdicts.filter(({ hasLeaked }) => hasLeaked),
  };
}

function reply({ url, headers }, response) {
  if (/\/moved/.test(url)) response.writeHead(302, { location: `/${url.split(/[/?]/)[1]}/landed` });
  else if (/\/busy/.test(url)) response.writeHead(503);
  else if (/\/private/.test(url) && !headers.authorization)
    response.writeHead(401, { 'www-authenticate': 'Basic realm="cron"' });
  response.end();
}

async function evaluate(api, lines) {
  const project = createProject('');
  try {
    const variables = variablesOf(api.url);
    const env = { ...variables, PATH: '/usr/bin:/bin', HOME: project.dir };
    const options = { cwd: project.dir, env, extendEnv: false, stdio: 'ignore', reject: false };
    await pLimit(8).map(lines, ({ command }) => execa('sh', ['-c', command], options));
    const byClients = api.requests.splice(0);

    const head = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    const entries = lines.map(({ command }) => `* * * * * ${command.replaceAll('%', '\\%')}`);
    project.write('crontab', [...head, ...entries].join('\n'));
    const imported = await project.run('import crontab --json --env-out secrets.env');
    const { manifest, unconverted, warnings } = JSON.parse(imported.stdout);
    project.setManifest(manifest);
    project.write('dispatch.env', `${project.read('secrets.env')}CRON_TOKEN=${TOKEN}\n`);
    const tick = await project.run('--once --json', { at: '10:00:01' });
    if (tick.code > 1) throw new Error(`The imported manifest does not run: ${tick.stdout}`);
    const byJobs = api.requests.splice(0);
    const printed = JSON.stringify([imported, tick, project.log()]);

    return lines.map(({ index, command, secrets }, position) => {
      const isOwn = ({ line }) => line === head.length + position + 1;
      const said = warnings.filter(isOwn).map(({ message }) => message);
      const [sent, sends] = [byClients, byJobs].map((all) =>
        all.filter(({ url }) => url.split(/[/?]/)[1] === `${index}`),
      );
      const differences = differencesOf(sent, sends);
      const unsaid = unsaidOf(differences, said);
      const kind = unconverted.some(isOwn) ? 'refused' : kindOf(differences, said);
      const hasLeaked = secrets.some(
        (secret) => printed.includes(secret) || printed.includes(encodeURIComponent(secret)),
      );
      return { kind, hasLeaked, command, unsaid, said, sent, sends };
    });
  } finally {
    await project.remove();
  }
}

/** Whether a line and its job are the `same`, differ only as the warnings have `named`, or differ in a `silent` way. */
export function kindOf(differences, warnings) {
  if (differences.length === 0) return 'same';
  return unsaidOf(differences, warnings).length > 0 ? 'silent' : 'named';
}

function unsaidOf(differences, warnings) {
  return differences.filter(
    (part) => !warnings.some((text) => text.includes(part) || EXCUSES[part]?.test(text)),
  );
}

function differencesOf(sent, sends) {
  const [lines, jobs] = [sent, sends].map((requests) => requests.map(partsOf));
  const between = (a, b) =>
    Object.keys({ ...a, ...b }).filter((part) => !isDeepStrictEqual(a[part], b[part]));
  if (lines.length === jobs.length)
    return [...new Set(jobs.flatMap((job, index) => between(lines[index], job)))];
  // A redirect, a retry or a challenge adds requests. Each job must still send one of the line's.
  const closest = (job) =>
    lines.map((line) => between(line, job)).sort((a, b) => a.length - b.length)[0] ?? ['no call'];
  return [...new Set(['number of requests', ...jobs.flatMap(closest)])];
}

function partsOf({ method, url, headers, body }) {
  const isUsual = ([name, value]) =>
    NOT_COMPARED.test(name) ||
    (name === 'x-cron-token' && value === TOKEN) ||
    (name === 'user-agent' && /^(curl\/|Wget\/|cron-dispatch$)/.test(value)) ||
    (name === 'accept-encoding' && value === 'identity');
  return {
    ...Object.fromEntries(Object.entries(headers).filter((header) => !isUsual(header))),
    method,
    // The clients themselves differ in which characters they encode. Those that divide a URL must stay as they were.
    address: url.split(/([/?&=;+])/).map((part) => decodeLeniently(part)),
    body,
  };
}
