import { existsSync } from 'node:fs';
import { startDatabase } from '../../ops/demo/database.ts';
import { ROOT } from './project.ts';

const MYSQLD = `${ROOT}.cache/mysql/bin/mysqld`;

/** MySQL 8.4 forgets at each restart who has logged in, and then wants the password itself. */
export async function startMysql8() {
  if (!existsSync(MYSQLD))
    throw new Error(
      `MySQL 8.4 is missing. Install micromamba and run npm test again, or link one to ${MYSQLD}.`,
    );
  const database = await startDatabase(MYSQLD);
  return { ...database, restart: (...flags) => database.kill().then(() => database.start(...flags)) };
}
