import type { IncomingMessage, ServerResponse } from 'node:http';
import { DEFAULT_TIMEOUT, type Fence } from '../fence/fence.ts';
import { type Access, isAdmitted, readAccess } from './access.ts';
import type { Database } from './database.ts';
import { failure, report } from './failure.ts';
import { type CronGuardOptions, checkOptions } from './options.ts';
import { memoryReceipts } from './receipts/memory.ts';
import { mysqlReceipts } from './receipts/mysql.ts';
import type { Receipts } from './receipts/receipts.ts';
import { refuse } from './replies.ts';

/** What the handlers of one guard share. */
export interface Context {
  options: CronGuardOptions;
  /** The start of each error code that names the environment. */
  codePrefix: string;
  fence: Fence | undefined;
  receipts: Receipts | undefined;
  /** Where locks are taken, if the guard has a pool. */
  database: Database | undefined;
  /** The handlers that are running in this process, and the names of their locks. */
  running: Set<unknown>;
}

export function createContext(options: CronGuardOptions): Context {
  checkOptions(options);
  const { environment } = readAccess(options);
  const fence = options.fence && withTimeout(options.fence);
  const receiptsDatabase = typeof options.receipts === 'object' ? withTimeout(options.receipts) : undefined;
  return {
    options,
    codePrefix: environment === 'production' ? 'CRON_' : 'CRON_DEVELOPMENT_',
    fence,
    receipts: receiptsDatabase ? mysqlReceipts(receiptsDatabase) : options.receipts && memoryReceipts(),
    database: receiptsDatabase ?? fence,
    running: new Set(),
  };
}

/** Gives the settings if the request may enter. Otherwise it sends the refusal, and gives undefined. */
export function admit(
  { options, codePrefix }: Context,
  request: IncomingMessage,
  response: ServerResponse,
): Access | undefined {
  const code = `${codePrefix}ACCESS_DENIED`;
  try {
    const access = readAccess(options);
    if (isAdmitted(request, access)) return access;
  } catch (cause) {
    report(options, request, failure(code, 'The cron settings cannot be read', cause));
  }
  refuse(response, 403, code);
  return undefined;
}

function withTimeout<T extends { timeoutMs?: number }>(options: T): T & { timeout: number } {
  return { ...options, timeout: options.timeoutMs ?? DEFAULT_TIMEOUT };
}
