/**
 * Most queries of a story repeat an earlier one, on tables that have not changed since. Those get the earlier rows.
 * The engine still answers every write, and every query that is new for the rows as they are.
 */

/** Changes `sql`, through which every write to the store must go. Gives the function that drops all kept rows. */
export function answerRepeatedReads(sql) {
  const engine = { ...sql };
  /** By table, how often it has been written. */
  const writes = new Map();
  const kept = new Map();
  const tablesByText = new Map();

  function tablesIn(text) {
    if (!tablesByText.has(text)) tablesByText.set(text, text.match(/\bdispatch_\w+/g) ?? []);
    return tablesByText.get(text);
  }

  const through = (queries) => ({
    engine: queries.engine,
    run(text, ...values) {
      for (const table of tablesIn(text)) writes.set(table, (writes.get(table) ?? 0) + 1);
      return queries.run(text, ...values);
    },
    async all(text, ...values) {
      if (!/^\s*SELECT/.test(text)) throw new Error(`This query may write: ${text}`);
      const key = text + JSON.stringify(values);
      const version = tablesIn(text).reduce((sum, table) => sum + (writes.get(table) ?? 0), 0);
      if (kept.get(key)?.version !== version)
        kept.set(key, { version, rows: await queries.all(text, ...values) });
      return kept.get(key).rows.map((row) => ({ ...row }));
    },
  });

  async function transaction(work) {
    try {
      return await engine.transaction((tx) => work(through(tx)));
    } catch (error) {
      // Rows that were read in it may have been rolled back.
      kept.clear();
      throw error;
    }
  }

  Object.assign(sql, through(engine), { transaction });
  return () => kept.clear();
}
