/** The first tick on a store of release 1.1.0 with 2 million records, on each engine. */
import Database from 'better-sqlite3';
import { run, startDatabase } from '../../ops/demo/database.ts';
import { startApi } from '../support/api.ts';
import { createProject, ROOT, seoul, TOKEN } from '../support/project.ts';
import { buildRelease, deploy } from '../support/release.ts';
import { must, report } from './measure.ts';
import { fourteen } from './ticks.ts';

const COPIES = Math.ceil(2_000_000 / 14);
const AT = '10:00:01';

/** How each engine counts to `COPIES`, writes an instant in Seoul, and makes a run id. */
const DIALECTS = {
  sqlite: {
    counter: `(WITH RECURSIVE up(seq) AS (SELECT 1 UNION ALL SELECT seq + 1 FROM up WHERE seq < ${COPIES}) SELECT seq FROM up)`,
    join: 'CROSS JOIN',
    insert: 'INSERT',
    iso: (ms) => `strftime('%Y-%m-%dT%H:%M:%S+09:00', (${ms}) / 1000, 'unixepoch', '+9 hours')`,
    runId: "printf('%08x-%s', seq, substr(run_id, 10))",
  },
  mysql: {
    counter: `seq_1_to_${COPIES}`,
    join: 'STRAIGHT_JOIN',
    // With its join buffer, MariaDB would write the rows job by job, and not in the order of time.
    insert: 'SET STATEMENT join_cache_level = 0 FOR INSERT',
    iso: (ms) => `DATE_FORMAT('1970-01-01 09:00' + INTERVAL (${ms}) DIV 1000 SECOND, '%Y-%m-%dT%T+09:00')`,
    runId: "CONCAT(LPAD(HEX(seq), 8, '0'), '-', SUBSTR(run_id, 10))",
  },
};

/** Copies the 14 real records of the first tick back in time, a minute apart, each with its claim. */
function fillingOf({ counter, join, insert, iso, runId }) {
  const back = `(${COPIES} + 1 - seq) * 60000`;
  const time = iso(`slot - ${back}`);
  return [
    'CREATE TABLE seed AS SELECT * FROM dispatch_runs',
    'DELETE FROM dispatch_runs',
    `${insert} INTO dispatch_runs SELECT NULL, filed_at - ${back}, slot - ${back}, schedule, cause, ${runId}, job_name,
       job_type, lane, host, \`trigger\`, ${time}, ${time}, ${time}, duration_ms, outcome, reason, slots,
       first_scheduled_at, attempts, http_status, error, error_code, request_id, policy_mode, date, country, timezone,
       should_run FROM ${counter} counter ${join} seed`,
    'INSERT INTO dispatch_claims SELECT job_name, slot FROM dispatch_runs ORDER BY job_name, slot',
    'DROP TABLE seed',
  ];
}

export async function migration() {
  const api = await startApi();
  await measure(api, 'sqlite');
  const database = await startDatabase();
  await measure(api, 'mysql', await database.create()).finally(database.remove);
}

async function measure(api, engine, url) {
  const project = createProject(fourteen('* * * * *'), {
    DEV_CRON_BASE_URL: api.url,
    DEV_CRON_TOKEN: TOKEN,
    DEV_CRON_DESTRUCTIVE_ENABLED: true,
    DISPATCH_STORE_URL: url,
  });
  const query = async (text) => {
    if (url) return run(url, text);
    const store = new Database(project.path('.runtime/dispatch.db'));
    store.pragma('cache_size = -500000');
    const statement = store.prepare(text);
    const result = statement.reader ? statement.all() : statement.run();
    store.close();
    return result;
  };
  const timed = async (words) => {
    const start = performance.now();
    const { code, stderr } = await project.run(words, { at: AT, under: ['time', '-f', '%U %S %M'] });
    must(code === 0, `${words}: ${stderr}`);
    const lines = stderr.split('\n');
    const [user, system, peak] = lines.pop().split(' ').map(Number);
    const detail = `${(user + system).toFixed(1)} s of its own CPU`;
    return { seconds: (performance.now() - start) / 1000, detail, peak: peak / 1024, lines };
  };
  try {
    deploy(project, await buildRelease('1.1.0'));
    await timed('--quiet --once');
    for (const statement of fillingOf(DIALECTS[engine])) await query(statement);
    deploy(project, ROOT);

    const status = await timed('status');
    report(`status before the migration, ${engine}: seconds`, status.seconds, 5, status.detail);
    const { seconds, detail, peak, lines } = await timed('--quiet --once');
    const [{ count }] = await query(
      `SELECT COUNT(*) AS count FROM dispatch_job_runs WHERE state = 'passed' AND slot < ${seoul('10:00')}`,
    );
    must(count === 14 * COPIES, `${count} runs were migrated`);
    report(`migrating 2 million records, ${engine}: seconds`, seconds, 120, detail);
    report(`migrating 2 million records, ${engine}: peak MiB`, peak, 200);
    report(`migrating 2 million records, ${engine}: lines of progress`, lines.length, 2, '', 'at least');
  } finally {
    await project.remove();
  }
}
