export interface Limit {
  isFull(): boolean;
  inTurn<T>(work: () => Promise<T>): Promise<T>;
}

/** Lets at most `max` pieces of work run at once, first come first served. */
export function limitTo(max: number): Limit {
  const waiting: (() => void)[] = [];
  let free = max;
  return {
    isFull: () => free === 0,
    async inTurn(work) {
      if (free > 0) free--;
      else await new Promise<void>((resolve) => waiting.push(resolve));
      try {
        return await work();
      } finally {
        const next = waiting.shift();
        if (next) next();
        else free++;
      }
    },
  };
}
