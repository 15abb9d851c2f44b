/** Promise 6, judged from what an API and a receiver got. It reads alerts as a person would, with none of the product's code. */

/**
 * `slots` has each job's slots that should have run, and `heard` each message with its time. A slot that was claimed
 * by a process that died is `inDoubt`: it cannot be called missed, and is told as its job's failure.
 */
export function untold({ slots, requests, heard, inDoubt }) {
  const keyOf = ({ job, slot }) => `${job} ${slot}`;
  const [reached, doubtful] = [new Set(requests.map(keyOf)), new Set(inDoubt.map(keyOf))];
  const lines = heard.flatMap(({ at, text }) =>
    text.split('\n').map((line) => ({ at, line: line.replace(/^\[.*?\] /, '') })),
  );
  const counts = { lost: 0, untold: 0 };
  for (const [job, all] of Object.entries(slots)) {
    const lost = all.filter((slot) => !reached.has(keyOf({ job, slot })));
    const cutOff = lost.filter((slot) => doubtful.has(keyOf({ job, slot })));
    const told = lines.reduce((sum, { line }) => sum + missedIn(line, job), 0);
    counts.lost += lost.length;
    counts.untold += Math.max(0, lost.length - cutOff.length - told);
    counts.untold += cutOff.filter((slot) => !isKnownToFail(job, slot, lines)).length;
  }
  return counts;
}

function missedIn(line, job) {
  const [alone, among] = [
    `^${job} was missed: .*\\((\\d+) slots?,`,
    `^Each of \\d+ jobs was missed: .* They are (?:.*, )?${job}(?: \\((\\d+) slots\\))?[,.]`,
  ];
  const found = line.match(alone) ?? line.match(among);
  return found ? Number(found[1] ?? 1) : 0;
}

/** Whether the reader was told after the slot that the job or its API fails, or had been and had heard of no end. */
function isKnownToFail(job, slot, lines) {
  return [
    new RegExp(`^(?!.*The API at)(|.*(: |They are |, ))${job}( is failing| has not passed| recovered|[,.] )`),
    /The API at \S+ (is down|has recovered)/,
    /The API at \S+ is (un)?guarded/,
  ].some((subject) => {
    const about = lines.filter(({ line }) => subject.test(line) && !/was missed|has run again/.test(line));
    const last = about.findLast(({ at }) => at < slot);
    const saysFailing = ({ line }) => /is failing|has not passed|is down|is unguarded/.test(line);
    return (
      about.some((each) => each.at >= slot && saysFailing(each)) ||
      (last && saysFailing(last) && !last.line.startsWith('Over now'))
    );
  });
}
