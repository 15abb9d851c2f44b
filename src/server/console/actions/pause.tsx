import type { JobView } from '../../../views/jobs.ts';
import type { JobRow, Overview } from '../../overview.ts';
import { jobPath, read, send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import { Field, filled, NoteField } from '../parts/fields.tsx';
import { PauseWords } from '../parts/wording.tsx';
import { type Notice, useSite } from '../site.ts';

export function PauseJob({ job: { name, own_pause } }: { job: JobRow }) {
  const patch = (fields: object) => send<JobView>('PATCH', jobPath(name), fields);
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
        </Dialog>
      ) : (
        <PauseDialog what={name} pause={(fields) => patch({ paused: true, ...fields })} />
      )}
    </Action>
  );
}

export function PauseAll() {
  const { paused } = useSite().overview;
  const resume = async (): Promise<Notice> => {
    const { counts } = await read<Overview>('overview?limit=0');
    await send('DELETE', 'pause');
    return counts.paused > 0
      ? {
          tone: 'SKIP',
          text: `The pause of every job has ended. Jobs still under their own: ${counts.paused}.`,
        }
      : { tone: 'PASS', text: 'Resumed every job.' };
  };
  return (
    <Action label={paused ? 'Resume every job' : 'Pause every job'}>
      {paused ? (
        <Dialog title="Resume every job" verb="Resume" submit={resume}>
          <p>A job that has a pause of its own stays paused.</p>
        </Dialog>
      ) : (
        <PauseDialog what="every job" pause={(fields) => send('PUT', 'pause', fields)} />
      )}
    </Action>
  );
}

function PauseDialog({ what, pause }: { what: string; pause(fields: object): Promise<unknown> }) {
  const { timezone } = useSite().overview;
  const submit = async (form: FormData): Promise<Notice> => {
    await pause(filled(form));
    return { tone: 'PASS', text: `Paused ${what}.` };
  };
  return (
    <Dialog title={`Pause ${what}`} verb="Pause" submit={submit}>
      <Field label="Until" hint={`A duration, or a time in ${timezone}. Empty: until resumed.`}>
        <input name="until" placeholder="2h, or 2027-01-04 09:00" />
      </Field>
      <NoteField />
      <p class="muted">Paused slots do not run later, except by a backfill.</p>
    </Dialog>
  );
}
