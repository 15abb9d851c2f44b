import { useState } from 'preact/hooks';
import type { ExplainedRecord } from '../../../explain/causes.ts';
import { mayHaveRun, type Params } from '../../../record/run.ts';
import type { JobRow } from '../../overview.ts';
import type { RunPlan } from '../../run-job.ts';
import { jobPath, send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import { filled, NoteField } from '../parts/fields.tsx';
import { ParamFields } from '../parts/params.tsx';
import { Cause, Period, Result, RunBadge } from '../parts/record.tsx';
import { Time, Words } from '../parts/time.tsx';
import { Waiting } from '../parts/waiting.tsx';
import { useReading } from '../polling.ts';
import type { Notice } from '../site.ts';

/** A busy lane is refused at once, so that no run is ever queued where nobody sees it. */
export const BRIEF_WAIT = '500ms';

export function Run({ job }: { job: JobRow }) {
  return (
    <Action
      label="Run"
      subject={job.name}
      disabled={job.running_since !== null || job.state === 'manifest-refused'}
    >
      <RunDialog job={job} />
    </Action>
  );
}

/** It says what the call would be for before it is made. */
function RunDialog({ job }: { job: JobRow }) {
  const { name, method, path, destructive } = job;
  const [params, setParams] = useState<Params>();
  const [force, setForce] = useState(false);
  const route = `${jobPath(name)}/run`;
  const asked = `${route}?force=${force}&with_params=${params !== undefined}`;
  const reading = useReading<RunPlan>(asked, 'once');
  const plan = reading.data;
  const willRun = plan?.refusal === null;

  const submit = async (form: FormData): Promise<Notice> => {
    // The latest slot of a frequent job changes while the dialog is read.
    const if_slot = job.fires_at_most_daily ? plan?.scheduled_at : undefined;
    const fields = { note: filled(form).note, force, params, if_slot, wait: BRIEF_WAIT };
    const record = await send<ExplainedRecord>('POST', route, fields);
    const { outcome, reason, trigger } = record;
    const text = (
      <>
        {name}: {outcome} {reason}
        {trigger !== 'manual' && <div>Nothing was called: its receipt says that the slot had passed.</div>}
        <Cause record={record} />
        <Result record={record} />
      </>
    );
    return { tone: outcome === 'RUN' ? 'PASS' : outcome, text, troubleOf: name };
  };
  return (
    <Dialog
      title={`Run ${name}`}
      verb="Run now"
      destructive={destructive && willRun && name}
      isReady={willRun && reading.path === asked}
      submit={submit}
    >
      <p>
        This calls <code>{`${method} ${path}`}</code> now.
        {job.async && ' The job goes on by itself, and its row shows when it has ended.'}
      </p>
      <div aria-live="polite">{plan ? <Plan {...plan} /> : <Waiting for={reading} />}</div>
      <ParamFields declared={job.params} chosen={params} onChoose={setParams} />
      <label class="choice">
        <input type="checkbox" onChange={(event) => setForce(event.currentTarget.checked)} />
        Force: run it even if it is paused, disabled, on a closed day, outside its hours or in a blackout
      </label>
      <NoteField />
    </Dialog>
  );
}

function Plan(plan: RunPlan) {
  const { due_at, state, refusal } = plan;
  if (refusal) {
    return (
      <p class="FAIL">
        <b>It cannot run now:</b> <Words text={refusal.cause} />.
      </p>
    );
  }
  if (!state) {
    return (
      <p>
        <b>It will be an extra run.</b> It serves no slot, and may repeat work that is done. The schedule goes
        on as before.
      </p>
    );
  }
  return (
    <p>
      <b>
        It will serve the slot of <Time at={due_at} />
      </b>{' '}
      <RunBadge state={state} />
      <Period record={plan} />
      {mayHaveRun(state) && (
        <small class="SKIP">
          Its handler may have done some or all of the work. Look in your API's log first.
        </small>
      )}
    </p>
  );
}
