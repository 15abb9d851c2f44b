/** What a tick is measured against. Each makes `count` calls, one after another, from a cold start. */
import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { execa } from 'execa';
import { BARE_ENV, must } from './measure.ts';

const HERE = import.meta.dirname;

export function curls(api, count) {
  const script = `i=0; while [ $i -lt ${count} ]; do curl -fsS -H 'x-dev-cron-token: token' ${api.url}/job$i; i=$((i+1)); done`;
  return calling(api, count, 'sh', ['-c', script]);
}

/** With none to call, it has 14 jobs that are not due. */
export function laravel(api, count, dir) {
  if (!existsSync('/usr/share/php/Illuminate'))
    throw new Error('Laravel is missing. Run: sh ops/test-parts.sh --bench');
  cpSync(`${HERE}/laravel`, dir, { recursive: true });
  mkdirSync(`${dir}/bootstrap/cache`, { recursive: true });
  const env = { BASE_URL: api.url, JOBS: count || 14, SCHEDULE: count ? '* * * * *' : '0 0 29 2 *' };
  return calling(api, count, 'php', ['artisan', 'schedule:run'], dir, env);
}

export function floor(api, count, dir) {
  return calling(api, count, process.execPath, [`${HERE}/floor.cjs`], dir, { COUNT: count, PORT: api.port });
}

function calling(api, count, file, words, cwd, env) {
  return {
    before: () => api.requests.splice(0),
    run: () => execa(file, words, { ...BARE_ENV, cwd, env: { ...BARE_ENV.env, ...env } }),
    after: () => must(api.requests.length === count, `${file} made ${api.requests.length} of ${count} calls`),
  };
}
