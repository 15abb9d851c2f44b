import { useEffect, useState } from 'preact/hooks';
import type { BackfillResult } from '../../../backfill/result.ts';
import type { Backfill as Asked } from '../../../backfill/slots.ts';
import { messageOf } from '../../../errors/cause.ts';
import { counting } from '../../../errors/counting.ts';
import { mayHaveRun, type Params } from '../../../record/run.ts';
import type { OpenSlots } from '../../open-slots.ts';
import type { JobRow } from '../../overview.ts';
import { jobPath, read, send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import { Field, filled, NoteField } from '../parts/fields.tsx';
import { ParamFields } from '../parts/params.tsx';
import { RunBadge } from '../parts/record.tsx';
import { Time, Words, wallTimeOf } from '../parts/time.tsx';
import type { Notice } from '../site.ts';
import { BRIEF_WAIT } from './run.tsx';

type Again = Asked['again'];

interface Range {
  from: string;
  to: string;
  again: Again;
  params?: Params | undefined;
}

interface Props {
  job: JobRow;
  label: string;
  subject?: string;
  again?: Again;
  from?: string | null | undefined;
  to?: string | null | undefined;
}

const MAX_LISTED = 5;
const TYPING_PAUSE = 250;
const CHOICES: [Again, string][] = [
  [false, 'Slots that never ran'],
  ['open', 'Open slots, failed ones too'],
  [true, 'Every slot, also those that ran or may have'],
];
const CHOICES_WITH_PARAMS: [Again, string][] = [
  [false, 'Slots that have not passed with these values'],
  [true, 'Every slot'],
];
/** A slot that is left out for one of these reasons needs nothing more. */
const HARMLESS = ['closed', 'merged', 'superseded', 'passed', 'not-open'];

export function Backfill({ label, subject, ...props }: Props) {
  return (
    <Action label={label} subject={subject} disabled={props.job.state === 'manifest-refused'}>
      <BackfillDialog {...props} />
    </Action>
  );
}

/** It shows what would be called before anything is. */
function BackfillDialog({ job, from, to, again = false }: Omit<Props, 'label'>) {
  const { name, destructive } = job;
  const { timezone } = job.schedule_policy;
  const path = `${jobPath(name)}/backfill`;
  const typedOf = (at: string | null | undefined) => (at ? wallTimeOf(at, timezone).replace(/:00$/, '') : '');
  const [range, setRange] = useState<Range>({ from: typedOf(from), to: typedOf(to), again });
  // The fields show no offset, and when the clocks go back, two slots have the same time of day.
  const asked = {
    ...range,
    from: from && range.from === typedOf(from) ? from : range.from,
    to: to && range.to === typedOf(to) ? to : range.to || undefined,
    again: range.params ? range.again === true : range.again,
  };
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
    const result = await send<BackfillResult>('POST', path, {
      note: filled(form).note,
      ...asked,
      wait: BRIEF_WAIT,
    });
    // The calls have been made, whatever becomes of this request.
    const open = await read<OpenSlots>(`${jobPath(name)}/open?limit=0`).catch(() => undefined);
    return noticeOf(result, open?.total ?? 0);
  };
  return (
    <Dialog
      title={`Backfill ${name}`}
      verb="Call them"
      destructive={destructive && Boolean(preview?.result?.records[0]) && name}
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
      <ParamFields
        declared={job.params}
        chosen={range.params}
        onChoose={(params) => setRange({ ...range, params })}
      />
      <fieldset>
        <legend>Call</legend>
        {(range.params ? CHOICES_WITH_PARAMS : CHOICES).map(([value, words]) => (
          <label key={words} class="choice">
            <input
              type="radio"
              name="again"
              checked={asked.again === value}
              onChange={() => setRange({ ...range, again: value })}
            />
            {words}
          </label>
        ))}
      </fieldset>
      <div aria-live="polite">
        {result ? <Preview {...result} /> : <p class="FAIL">{problem && <Words text={problem} />}</p>}
      </div>
      {job.async && (
        <p class="muted">
          Each run must end before the next starts, so the answer comes only once the last has started.
          Closing this page does not stop it.
        </p>
      )}
      <NoteField />
    </Dialog>
  );
}

/** It is good news only when nothing is left to do. */
function noticeOf({ job_name, records, left, stopped }: BackfillResult, stillOpen: number): Notice {
  const passed = records.filter(({ outcome }) => outcome === 'PASS').length;
  const undone = left.filter(({ reason }) => !HARMLESS.includes(reason));
  const started = records.filter(({ outcome }) => outcome === 'RUN').length;
  const sentences = [
    `${job_name}: ${passed} backfilled${started > 0 ? `, ${started} started` : ''}.`,
    stopped && `Stopped with ${stopped.remaining} to go: ${stopped.detail}.`,
    undone[0] &&
      `${counting(undone.length, 'slot')} left out. The first is ${undone[0].due_at}: ${undone[0].detail}.`,
    stillOpen > 0 && `${counting(stillOpen, 'slot')} still open.`,
  ].filter(Boolean);
  const tone = sentences.length > 1 ? 'SKIP' : 'PASS';
  return { tone: stopped ? 'FAIL' : tone, text: <Words text={sentences.join(' ')} />, troubleOf: job_name };
}

function Preview({ records, left, stopped }: BackfillResult) {
  const undone = left.filter(({ reason }) => !HARMLESS.includes(reason));
  const listed = [...undone, ...left.filter((each) => !undone.includes(each))].slice(0, MAX_LISTED);
  return (
    <>
      <b>
        {records[0]
          ? `${counting(records.length, 'slot')} would be called, oldest first.`
          : 'No slot would be called.'}
      </b>
      {records.slice(0, MAX_LISTED).map(({ scheduled_at, due_at, state }) => (
        <small key={scheduled_at}>
          <Time at={due_at} /> {mayHaveRun(state) && <RunBadge state={state} />}
        </small>
      ))}
      {records.length > MAX_LISTED && <small>and {records.length - MAX_LISTED} more</small>}
      {left.length > 0 && <div>{counting(left.length, 'slot')} would be left out.</div>}
      {listed.map((slot) => (
        <small key={slot.scheduled_at} class={undone.includes(slot) ? 'SKIP' : undefined}>
          <Words text={`${slot.due_at}: ${slot.detail}`} />
        </small>
      ))}
      {undone.some(({ reason }) => reason === 'may-have-run') && (
        <p class="SKIP">A slot that was called before is called again only if you choose that above.</p>
      )}
      {stopped && (
        <p class="SKIP">
          <Words text={`It would stop with ${stopped.remaining} to go: ${stopped.detail}`} />
        </p>
      )}
    </>
  );
}
