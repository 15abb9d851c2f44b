import type { Call } from './calls.ts';
import { atSeconds } from './timing.ts';

/**
 * One call for each job. Cron has no seconds, so people repeat a line behind `sleep 30`: such twins become one
 * call, whose schedule has their seconds.
 */
export function mergeTwins(calls: Call[]): Call[] {
  const groups: { first: Call; seconds: number[] }[] = [];
  const latest = new Map<string, number[]>();
  for (const call of calls) {
    const { line: _, second, schedule, ...rest } = call;
    const key = JSON.stringify([schedule.text, rest]);
    const seconds = latest.get(key);
    // The same call twice in one second is two calls.
    if (seconds && !seconds.includes(second)) {
      seconds.push(second);
    } else {
      const group = { first: call, seconds: [second] };
      groups.push(group);
      latest.set(key, group.seconds);
    }
  }
  return groups.map(({ first, seconds }) => {
    const sorted = seconds.sort((a, b) => a - b);
    return { ...first, schedule: atSeconds(first.schedule, sorted) ?? first.schedule };
  });
}
