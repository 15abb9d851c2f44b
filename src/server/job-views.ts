import type { JobView } from '../views/jobs.ts';
import type { Snapshot } from './state.ts';

/** While the manifest is refused, the last valid one is shown, and none of its jobs will run. */
export function asItStands({ inspection }: Snapshot, view: JobView): JobView {
  if (inspection.settings) return view;
  return { ...view, state: 'manifest-refused', next_run: null, next_run_projected: false };
}
