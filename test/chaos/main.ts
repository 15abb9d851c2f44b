/** `npm run chaos`, or `npm run chaos -- kills` for some scenarios. It exits 1 unless every count is zero. */
import { cpus } from 'node:os';
import { startPostgres } from '../../ops/demo/postgres.ts';
import { referee } from '../import/referee/referee.ts';
import { playBreaks, playInFull } from '../model/full-run.ts';
import { deploys } from './deploys.ts';
import { atomic, receipts } from './receipts.ts';
import { fullDisk, kills, restarts, stampede, threeHosts } from './scenarios.ts';
import { silence } from './silence.ts';

/** `SIZE=0.1` plays a tenth of each scenario that comes before the model. */
const SIZE = Number(process.env.SIZE ?? 1);
if (!(SIZE > 0)) throw new Error('SIZE takes a number above 0, such as 0.1');
const sized = (full) => Math.ceil(full * SIZE);

const SCENARIOS = {
  kills: () => kills(sized(1500)),
  stampede: () => stampede(sized(20)),
  restarts: () => restarts(sized(100)),
  disk: () => fullDisk(sized(200)),
  hosts: () => threeHosts(sized(300)),
  'hosts-postgres': () => threeHosts(sized(300), startPostgres),
  deploys: () => deploys(sized(200)),
  'deploys-postgres': () => deploys(sized(200), startPostgres),
  silence: () => silence(sized(300)),
  receipts: () => receipts(sized(5000)),
  atomic: () => atomic(sized(2000)),
  'model-sqlite': () => playInFull('sqlite'),
  'model-mysql': () => playInFull('mysql'),
  'model-postgres': () => playInFull('postgres'),
  'model-breaks': playBreaks,
  async import() {
    const { silent, leaked, ...lines } = await referee(2000, 1);
    for (const { command } of [...silent, ...leaked]) console.log(command);
    return { silent: silent.length, leaked: leaked.length, faults: lines };
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SCENARIOS);
if (chosen.some((name) => !SCENARIOS[name]))
  throw new Error(`The scenarios are: ${Object.keys(SCENARIOS).join(', ')}`);

const listed = (counts) =>
  Object.entries(counts)
    .filter(([, count]) => count !== undefined)
    .map(([name, count]) => `${count} ${name}`)
    .join(', ');

function print(name, { faults, slots, calls, reasons, examples = [], ...wrong }) {
  const holds = Object.values(wrong).every((count) => count === 0);
  if (!holds) process.exitCode = 1;
  console.log(`${holds ? 'ok  ' : 'FAIL'}  ${name}: ${listed(wrong)}`);
  console.log(`      ${listed({ ...faults, slots, calls })}`);
  if (reasons) console.log(`      records: ${listed(reasons)}`);
  for (const example of examples) console.log(`      ${JSON.stringify(example)}`);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of chosen) {
  // A scenario gives its counts, or a list of them with the name of each part.
  for (const { part, ...counts } of [await SCENARIOS[name]()].flat())
    print(part ? `${name}, ${part}` : name, counts);
}
process.exit();
