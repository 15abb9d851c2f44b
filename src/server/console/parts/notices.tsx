import { useState } from 'preact/hooks';
import { SECOND } from '../../../time/duration.ts';
import type { Notice } from '../site.ts';
import { SYMBOLS } from './record.tsx';

type Shown = Notice & { id: number; dismiss(): void };

let lastId = 0;

/** Good news goes by itself. Anything else stays until it is dismissed. */
export function useNotices() {
  const [notices, setNotices] = useState<Shown[]>([]);
  const notify = (notice: Notice) => {
    const id = ++lastId;
    const dismiss = () => setNotices((all) => all.filter((each) => each.id !== id));
    setNotices((all) => [...all.filter(({ tone }) => tone !== 'PASS'), { ...notice, id, dismiss }]);
    if (notice.tone === 'PASS') setTimeout(dismiss, 10 * SECOND);
    return dismiss;
  };
  return { notices, notify };
}

export function Notices({ notices }: { notices: Shown[] }) {
  return (
    <section class="notices" aria-label="Notices" aria-live="polite">
      {notices.map(({ id, tone, text, dismiss }) => (
        <div key={id} class={tone} role={tone === 'FAIL' ? 'alert' : 'status'}>
          <b aria-hidden="true">{tone === 'SKIP' ? '!' : SYMBOLS[tone]}</b>
          <p>{text}</p>
          <button type="button" onClick={dismiss}>
            Dismiss
          </button>
        </div>
      ))}
    </section>
  );
}
