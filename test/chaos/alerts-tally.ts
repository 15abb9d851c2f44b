/** Compares what an API and an alert receiver got. It reads alerts as a person would, with none of the product's code. */

/**
 * `slots` has each job's slots that should have run, and `heard` each message with its time. A slot that was claimed
 * by a process that died is `inDoubt`: it cannot be called missed, and is alerted as its job's failure.
 */
export function tallyAlerts({ slots, requests, heard, inDoubt }) {
  const keyOf = ({ job, slot }) => `${job} ${slot}`;
  const reached = new Set(requests.map(keyOf));
  const doubtful = new Set(inDoubt.map(keyOf));
  const lines = heard.flatMap(({ at, text }) =>
    text.split('\n').map((line) => ({ at, line: line.replace(/^\[.*?\] /, '') })),
  );
  const counts = { lost: 0, notAlerted: 0 };
  for (const [job, all] of Object.entries(slots)) {
    const lost = all.filter((slot) => !reached.has(keyOf({ job, slot })));
    const cutOff = lost.filter((slot) => doubtful.has(keyOf({ job, slot })));
    const alerted = lines.reduce((sum, { line }) => sum + missedIn(line, job), 0);
    counts.lost += lost.length;
    counts.notAlerted += Math.max(0, lost.length - cutOff.length - alerted);
    counts.notAlerted += cutOff.filter((slot) => !isKnownToFail(job, slot, lines)).length;
  }
  return counts;
}

function missedIn(line, job) {
  const alone = `^${job} was missed: .*\\((\\d+) slots?,`;
  const among = `^Each of \\d+ jobs was missed: .* They are (?:.*, )?${job}(?: \\((\\d+) slots\\))?[,.]`;
  const found = line.match(alone) ?? line.match(among);
  return found ? Number(found[1] ?? 1) : 0;
}

/** Whether an alert says that the job or its API fails: one after the slot, or an earlier one that is still open. */
function isKnownToFail(job, slot, lines) {
  return [
    new RegExp(
      `^(?!.*The API at)(|.*(: |They are |, ))${job}( is failing| has not passed| recovered|( \\(\\d+ slots\\))?[,.] )`,
    ),
    /The API at \S+ ((is|was) down|has recovered)/,
    /The API at \S+ (is|was) (un)?guarded/,
  ].some((subject) => {
    const about = lines.filter(({ line }) => subject.test(line) && !/was missed|has run again/.test(line));
    const last = about.findLast(({ at }) => at < slot);
    const saysFailing = ({ line }) => /is failing|has not passed|(is|was) (down|unguarded)/.test(line);
    return (
      about.some((each) => each.at >= slot && saysFailing(each)) ||
      (last && saysFailing(last) && !last.line.startsWith('Over now'))
    );
  });
}
