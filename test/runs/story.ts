/**
 * The CLI, an API and an alert receiver, as an operator meets them. Times are in Seoul in 2027: `01-25 09:00`,
 * or `09:00` alone for Tuesday 12 January. The 16th is a Saturday.
 */

import { useApi } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { brief } from '../support/project.ts';

const TUESDAY = '01-12';

/** A time in the form that `project.run` takes. */
export function when(time, second = '30') {
  return `2027-${time.includes(' ') ? time : `${TUESDAY} ${time}`}:${second}`;
}

/** An ISO time of the product in the short form, with the wall time of the zone that it names. */
export function short(iso) {
  return iso.slice(5, 16).replace('T', ' ').replace(`${TUESDAY} `, '');
}

export function policy(settings) {
  return { schedule_policy: settings };
}

export function runAll(window) {
  return { misfire: { policy: 'run-all', window } };
}

/** A request as `path slot`, or as `path extra` if it names no slot. */
export function describeCall({ job, headers }) {
  const slot = headers['x-dispatch-scheduled-at'];
  return `${job} ${slot ? short(slot) : 'extra'}`;
}

/** A request's period as `start to end`, or `none`. */
export function describePeriod({ headers }) {
  const start = headers['x-dispatch-period-start'];
  return start ? `${short(start)} to ${short(headers['x-dispatch-period-end'])}` : 'none';
}

export async function useStory(manifest, variables = {}) {
  const whole = (value) => ({
    defaults: { retries: 0 },
    ...(Array.isArray(value) ? { jobs: value } : value),
  });
  const receiver = await useApi();
  const { api, project } = await setUpInProcess(whole(manifest), {
    DISPATCH_ALERT_URL: receiver.url,
    ...variables,
  });
  let now = '00:00';
  /** A command with no time of its own comes in the same minute as the last one. */
  const clock = (time = now) => {
    now = time;
    return { at: when(time) };
  };

  const story = {
    api,
    project,
    edit: (value) => project.setManifest(whole(value)),
    run: (words, time) => project.run(words, clock(time)),
    json: (words, time) => project.json(words, clock(time)),
    /** One tick at each time. Gives the records of the last, as `job OUTCOME reason`. */
    async tick(...times) {
      let records;
      for (const time of times) {
        now = time;
        records = brief(await project.json('--once', { at: when(time, '01') }));
      }
      return records;
    },
    /** From now on the API answers these jobs with 500, and all others with 200. */
    failOnly(...names) {
      api.handle = ({ job }, response) => response.writeHead(names.includes(job) ? 500 : 200).end();
    },
    /** From now on the API answers every request in this way. */
    answer(status, body = {}, headers = {}) {
      api.handle = (_request, response) => response.writeHead(status, headers).end(JSON.stringify(body));
    },
    periods: () => api.requests.map(describePeriod),
    calls: () => api.requests.map(describeCall),
    alerts: () => receiver.requests.flatMap(({ body }) => JSON.parse(body).text.split('\n')),
    /** A job's history, newest first, as `slot state reason`. */
    async history(name) {
      const records = await story.json(['history', name]);
      return records.map(
        ({ scheduled_at, state, reason }) =>
          `${scheduled_at ? short(scheduled_at) : 'extra'} ${state} ${reason}`,
      );
    },
    /** What `status` finds, as `code job`. */
    async problems(time) {
      const { problems } = await story.json('status', time);
      return problems.map(({ code, job_name }) => (job_name ? `${code} ${job_name}` : code));
    },
  };
  return story;
}
