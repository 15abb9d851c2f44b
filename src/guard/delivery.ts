import { AsyncLocalStorage } from 'node:async_hooks';

const context = new AsyncLocalStorage<boolean>();

/** How many guarded handlers are running that may not deliver. */
let restricted = 0;

/**
 * Whether a push, mail or text may leave the building. In a guarded handler it follows the external-delivery
 * flag. It also does so anywhere in the process while one is running, since callback APIs lose the async
 * context, and a push that is wrongly held back does less harm than one that is wrongly sent.
 */
export function externalDeliveryAllowed(): boolean {
  return restricted === 0 && context.getStore() !== false;
}

export async function withDelivery<T>(isAllowed: boolean, work: () => Promise<T>): Promise<T> {
  if (!isAllowed) restricted++;
  try {
    return await context.run(isAllowed, work);
  } finally {
    if (!isAllowed) restricted--;
  }
}
