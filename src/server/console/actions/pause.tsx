import type { PauseView } from '../../../controls/pauses.ts';
import { counting } from '../../../errors/counting.ts';
import type { JobView } from '../../../views/jobs.ts';
import type { JobRow, Overview } from '../../overview.ts';
import { jobPath, read, send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import { Field, filled, NoteField } from '../parts/fields.tsx';
import { Until } from '../parts/time.tsx';
import { PauseWords } from '../parts/wording.tsx';
import { type Notice, useSite } from '../site.ts';

const SKIPPED_SLOTS = 'Slots that the pause skips do not run later, except by a backfill.';

export function PauseJob({ job: { name, own_pause } }: { job: JobRow }) {
  const patch = (fields: object) =>
    send<JobView>('PATCH', jobPath(name), { ...fields, if_pause: own_pause?.id ?? null });
  const resume = async (): Promise<Notice> =>
    (await patch({ paused: false })).paused
      ? { tone: 'SKIP', text: `${name} stays paused, since every job is. Its own pause has ended.` }
      : { tone: 'PASS', text: `Resumed ${name}.` };
  return (
    <Action label={own_pause ? 'Resume' : 'Pause'} subject={name}>
      {own_pause ? (
        <Dialog title={`Resume ${name}`} verb="Resume" submit={resume}>
          <p>
            It is <PauseWords pause={own_pause} />
          </p>
          <p class="muted">{SKIPPED_SLOTS}</p>
        </Dialog>
      ) : (
        <PauseDialog
          what={name}
          pause={async (fields) => (await patch({ paused: true, ...fields })).own_pause}
        />
      )}
    </Action>
  );
}

export function PauseAll() {
  const { pause } = useSite().overview;
  const resume = async (): Promise<Notice> => {
    const { counts } = await read<Overview>('overview?limit=0');
    await send('DELETE', `pause?if_pause=${pause?.id}`);
    return counts.paused > 0
      ? {
          tone: 'SKIP',
          text: `The pause of every job has ended. Still paused separately: ${counting(counts.paused, 'job')}.`,
        }
      : { tone: 'PASS', text: 'Resumed every job.' };
  };
  return (
    <Action label={pause ? 'Resume every job' : 'Pause every job'}>
      {pause ? (
        <Dialog title="Resume every job" verb="Resume" submit={resume}>
          <p>
            Every job is <PauseWords pause={pause} />
          </p>
          <p>A job that has a pause of its own stays paused.</p>
          <p class="muted">{SKIPPED_SLOTS}</p>
        </Dialog>
      ) : (
        <PauseDialog
          what="every job"
          pause={(fields) => send('PUT', 'pause', { ...fields, if_pause: null })}
        />
      )}
    </Action>
  );
}

function PauseDialog({ what, pause }: { what: string; pause(fields: object): Promise<PauseView | null> }) {
  const { timezone } = useSite().overview;
  const submit = async (form: FormData): Promise<Notice> => {
    const until = (await pause(filled(form)))?.until;
    const text = (
      <>
        Paused {what} until {until ? <Until at={until} /> : 'resumed'}.
      </>
    );
    return { tone: 'PASS', text };
  };
  return (
    <Dialog title={`Pause ${what}`} verb="Pause" submit={submit}>
      <Field
        label="Until"
        hint={`A duration, a time in ${timezone}, or a date, which is included. Empty: until resumed.`}
      >
        <input name="until" placeholder="2h, 2027-01-04 09:00, or 2027-01-04" />
      </Field>
      <NoteField />
      <p class="muted">{SKIPPED_SLOTS}</p>
    </Dialog>
  );
}
