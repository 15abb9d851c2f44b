import type { Reading } from '../polling.ts';

/** Shown in place of a reading that has no data. */
export function Waiting({ for: { problem } }: { for: Reading<unknown> }) {
  return problem ? (
    <p role="alert" class="FAIL">
      {problem}
    </p>
  ) : (
    <p class="muted">Loading…</p>
  );
}
