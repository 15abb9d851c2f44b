/** What an operator does to the store: set controls, read the history, and copy it or put a copy back. */
import { pause, resume } from '../../src/controls/pauses.ts';
import { patchPolicy } from '../../src/controls/policy.ts';
import { jsonOf, plannedCallOf } from '../../src/record/json.ts';
import { listHistory } from '../../src/store/tables/history.ts';
import { readActiveRuns } from '../../src/store/tables/runs.ts';

const TABLE_NAMES = {
  sqlite: "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'dispatch%'",
  mysql: 'SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE()',
  postgres: 'SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()',
};

/** A job's id in the store is its key, whatever it is named now. */
export function createOperator({ sql, control }) {
  const subjectOf = (key) => key && { id: key, name: key };
  const tableNames = async () => (await sql.all(TABLE_NAMES[sql.engine])).map(({ name }) => name);

  return {
    pause: (key) => control(pause(subjectOf(key), null, null)),
    resume: (key) => control(resume(subjectOf(key))),
    override: (key, patch) => control(patchPolicy({ ...subjectOf(key), policy: {} }, patch)),

    /** As `history --json` shows it. A run that waits for its first call is not in there, and is added as a preview. */
    async history() {
      const { runs } = await listHistory(sql, { limit: 100_000 });
      const waiting = (await readActiveRuns(sql)).filter(({ result }) => !result);
      return [...waiting.map((run) => plannedCallOf(run, { trigger: 'schedule' }, 0)), ...runs.map(jsonOf)];
    },

    async copyStore() {
      const tables = {};
      for (const name of await tableNames()) tables[name] = await sql.all(`SELECT * FROM ${name}`);
      return tables;
    },

    /** As by loading a dump: the product gets no notice. */
    async restoreStore(tables) {
      for (const [name, rows] of Object.entries(tables)) {
        await sql.run(`DELETE FROM ${name}`);
        for (const row of rows) {
          const columns = Object.keys(row).map((column) => `\`${column}\``);
          const marks = columns.map(() => '?');
          await sql.run(`INSERT INTO ${name} (${columns}) VALUES (${marks})`, ...Object.values(row));
        }
      }
    },
  };
}
