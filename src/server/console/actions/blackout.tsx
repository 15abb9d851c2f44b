import type { BlackoutView } from '../../../controls/blackouts.ts';
import { send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import { Field, filled, NoteField } from '../parts/fields.tsx';
import { JobField } from '../parts/job-field.tsx';
import { BlackoutWords } from '../parts/wording.tsx';
import { type Notice, useSite } from '../site.ts';

export function AddBlackout({ job }: { job: string | undefined }) {
  const { timezone } = useSite().overview;
  const submit = async (form: FormData) =>
    noticeOf('Added', await send('POST', 'blackouts', { ...filled(form), strict: true }));
  return (
    <Action label="Add a blackout">
      <Dialog title="Add a blackout" verb="Add" submit={submit}>
        <Field label="Start" hint={`A date is each job's own day, and a time is in ${timezone}.`}>
          <input name="start" required placeholder="2027-02-05, or 2027-02-05 18:00" />
        </Field>
        <Field label="End" hint="A date is included. Empty: one day.">
          <input name="end" />
        </Field>
        <JobField label="For" value={job} />
        <NoteField />
      </Dialog>
    </Action>
  );
}

export function RemoveBlackout({ blackout }: { blackout: BlackoutView }) {
  const submit = async () => noticeOf('Removed', await send('DELETE', `blackouts/${blackout.id}`));
  return (
    <Action label="Remove" subject={`blackout ${blackout.id}`}>
      <Dialog title="Remove a blackout" verb="Remove" submit={submit}>
        <p>
          {blackout.by} set it <BlackoutWords blackout={blackout} />
        </p>
      </Dialog>
    </Action>
  );
}

function noticeOf(verb: string, blackout: BlackoutView): Notice {
  const text = (
    <>
      {verb} the blackout <BlackoutWords blackout={blackout} />
    </>
  );
  return { tone: 'PASS', text };
}
