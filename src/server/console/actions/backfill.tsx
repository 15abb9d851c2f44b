import { useEffect, useState } from 'preact/hooks';
import type { BackfillResult } from '../../../backfill/result.ts';
import { messageOf } from '../../../errors/cause.ts';
import type { JobRow } from '../../overview.ts';
import { jobPath, send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import { Field, filled, NoteField } from '../parts/fields.tsx';
import { Time, Words, wallTimeOf } from '../parts/time.tsx';
import type { Notice } from '../site.ts';
import { BRIEF_WAIT } from './run.tsx';

interface Props {
  job: JobRow;
  label: string;
  from?: string | null | undefined;
  to?: string | null | undefined;
}

const MAX_LISTED = 5;
const TYPING_PAUSE = 250;

export function Backfill({ label, ...props }: Props) {
  return (
    <Action label={label} disabled={props.job.state === 'manifest-refused'}>
      <BackfillDialog {...props} />
    </Action>
  );
}

/** It shows what would be called before anything is. */
function BackfillDialog({ job: { name, destructive, schedule_policy }, from, to }: Omit<Props, 'label'>) {
  const { timezone } = schedule_policy;
  const path = `${jobPath(name)}/backfill`;
  const typedOf = (at: string | null | undefined) => (at ? wallTimeOf(at, timezone).replace(/:00$/, '') : '');
  const [range, setRange] = useState({ from: typedOf(from), to: typedOf(to), again: false });
  const asked = { ...range, to: range.to || undefined };
  const [preview, setPreview] = useState<{ range: object; result?: BackfillResult; problem?: string }>();
  useEffect(() => {
    const ask = () =>
      send<BackfillResult>('POST', path, { ...asked, dry_run: true }).then(
        (result) => ({ result }),
        (error) => ({ problem: messageOf(error) }),
      );
    let isCurrent = range.from !== '';
    const timer = setTimeout(async () => {
      const answer = isCurrent && (await ask());
      if (answer && isCurrent) setPreview({ range, ...answer });
    }, TYPING_PAUSE);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [range]);
  const { result, problem } = preview?.range === range ? preview : {};

  const submit = async (form: FormData): Promise<Notice> => {
    const { records, left, stopped } = await send<BackfillResult>('POST', path, {
      ...filled(form),
      ...asked,
      wait: BRIEF_WAIT,
    });
    const passed = records.filter(({ outcome }) => outcome === 'PASS').length;
    const end = stopped ? ` Stopped with ${stopped.remaining} to go: ${stopped.detail}` : '';
    return {
      tone: stopped ? 'FAIL' : 'PASS',
      text: <Words text={`${name}: ${passed} backfilled, ${left.length} left.${end}`} />,
    };
  };
  return (
    <Dialog
      title={`Backfill ${name}`}
      verb="Call them"
      destructive={destructive && name}
      isReady={Boolean(result?.records[0])}
      submit={submit}
    >
      <Field label="From" hint={`A date, or a time in ${timezone}.`}>
        <input
          value={range.from}
          required
          onInput={(event) => setRange({ ...range, from: event.currentTarget.value })}
        />
      </Field>
      <Field label="To" hint="Included. Empty: now.">
        <input value={range.to} onInput={(event) => setRange({ ...range, to: event.currentTarget.value })} />
      </Field>
      <label class="choice">
        <input
          type="checkbox"
          onChange={(event) => setRange({ ...range, again: event.currentTarget.checked })}
        />
        Also slots that ran, or may have
      </label>
      <div aria-live="polite">
        {result ? <Preview {...result} /> : <p class="FAIL">{problem && <Words text={problem} />}</p>}
      </div>
      <NoteField />
    </Dialog>
  );
}

function Preview({ records, left, stopped }: BackfillResult) {
  return (
    <>
      <b>{records.length} would be called, oldest first.</b>
      {records.slice(0, MAX_LISTED).map(({ scheduled_at, due_at }) => (
        <small key={scheduled_at}>
          <Time at={due_at} />
        </small>
      ))}
      {records.length > MAX_LISTED && <small>and {records.length - MAX_LISTED} more</small>}
      {left.length > 0 && <div>{left.length} would be left.</div>}
      {left.slice(0, MAX_LISTED).map(({ scheduled_at, due_at, detail }) => (
        <small key={scheduled_at}>
          <Words text={`${due_at}: ${detail}`} />
        </small>
      ))}
      {stopped && (
        <p class="SKIP">
          <Words text={`It would stop with ${stopped.remaining} to go: ${stopped.detail}`} />
        </p>
      )}
    </>
  );
}
