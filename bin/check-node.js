// Exits 1, with the reason, under a Node that `engines` leaves out. It runs before anything is installed.
const [major, minor] = process.versions.node.split('.').map(Number);
const release = major * 1000 + minor;

/** From the first release of each range up to, and without, the second. */
const FAULTS = [
  [0, 20019, 'cannot load the holiday table'],
  [21000, 22012, 'cannot load the holiday table'],
  [24019, 24022, 'aborts ticks at random once SQLite is compiled for it (nodejs/node#65446)'],
  [27000, Infinity, "is newer than SQLite's binding supports"],
];

const fault = FAULTS.find(([from, to]) => release >= from && release < to);
if (fault) {
  console.error(`Node ${process.versions.node} ${fault[2]}. Use the latest Node 20, 22, 24 or 26.`);
  process.exit(1);
}
