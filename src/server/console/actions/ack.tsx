import { jobPath, send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import { filled, NoteField } from '../parts/fields.tsx';
import type { Notice } from '../site.ts';

export function Acknowledge({ name }: { name: string }) {
  const submit = async (form: FormData): Promise<Notice> => {
    const { change } = await send<{ change: unknown }>('POST', `${jobPath(name)}/ack`, filled(form));
    return {
      tone: 'PASS',
      text: change ? `Acknowledged ${name}.` : `${name} had no open problem any more.`,
    };
  };
  return (
    <Action label="Acknowledge" subject={name}>
      <Dialog title={`Acknowledge ${name}`} verb="Acknowledge" submit={submit}>
        <p>
          This clears its failure or missed slot from the status, and runs nothing. The next one raises it
          again.
        </p>
        <NoteField />
      </Dialog>
    </Action>
  );
}
