import { AsyncLocalStorage } from 'node:async_hooks';

interface State {
  context: AsyncLocalStorage<boolean>;
  /** How many guarded handlers are running that may not deliver. */
  restricted: number;
}

// The guard ships in two packages. An API that loads both must get one answer from them.
const KEY = Symbol.for('cron-dispatch.delivery');
const shared = globalThis as { [KEY]?: State };
shared[KEY] ??= { context: new AsyncLocalStorage(), restricted: 0 };
const state = shared[KEY];

/**
 * Whether a push, mail or text may be sent to a real person. In a guarded handler it follows the external-delivery
 * flag. It also does so anywhere in the process while one is running, since callback APIs lose the async
 * context, and a push that is wrongly held back does less harm than one that is wrongly sent.
 */
export function externalDeliveryAllowed(): boolean {
  return state.restricted === 0 && state.context.getStore() !== false;
}

export async function withDelivery<T>(isAllowed: boolean, work: () => Promise<T>): Promise<T> {
  if (!isAllowed) state.restricted++;
  try {
    return await state.context.run(isAllowed, work);
  } finally {
    if (!isAllowed) state.restricted--;
  }
}
