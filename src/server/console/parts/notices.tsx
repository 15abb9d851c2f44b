import { useEffect, useRef, useState } from 'preact/hooks';
import { SECOND } from '../../../time/duration.ts';
import type { OpenSlots } from '../../open-slots.ts';
import { jobPath, serverTime } from '../api.ts';
import { useReading } from '../polling.ts';
import type { Notice } from '../site.ts';
import { SYMBOLS } from './record.tsx';
import { Time } from './time.tsx';

type Shown = Notice & { id: number; topic: string; dismiss(): void };

let lastId = 0;

/** Good news goes by itself. Anything else stays until it is dismissed or replaced, or its job has no open slot. */
export function useNotices() {
  const [notices, setNotices] = useState<Shown[]>([]);
  const notify = (topic: string, notice: Notice) => {
    const id = ++lastId;
    const dismiss = () => setNotices((all) => all.filter((each) => each.id !== id));
    const stays = (each: Shown) => each.tone !== 'PASS' && each.topic !== topic;
    setNotices((all) => [{ ...notice, id, topic, dismiss }, ...all.filter(stays)]);
    if (notice.tone === 'PASS') setTimeout(dismiss, 10 * SECOND);
  };
  return { notices, notify };
}

export function Notices({ notices }: { notices: Shown[] }) {
  return (
    <section class="notices" aria-label="Notices" aria-live="polite">
      {notices.map((notice) => (
        <Line key={notice.id} {...notice} />
      ))}
    </section>
  );
}

function Line({ tone, text, troubleOf, dismiss }: Shown) {
  const [at] = useState(serverTime);
  return (
    <div class={tone} role={tone === 'FAIL' ? 'alert' : 'status'}>
      <b aria-hidden="true">{tone === 'SKIP' ? '!' : SYMBOLS[tone]}</b>
      <div>
        {text}
        <small>
          <Time at={at} />
        </small>
      </div>
      {troubleOf && <UntilNoneOpen name={troubleOf} dismiss={dismiss} />}
      <button type="button" onClick={dismiss}>
        Dismiss
      </button>
    </div>
  );
}

function UntilNoneOpen({ name, dismiss }: { name: string; dismiss(): void }) {
  const total = useReading<OpenSlots>(`${jobPath(name)}/open?limit=0`).data?.total;
  const wasOpen = useRef(false);
  useEffect(() => {
    if (total === 0 && wasOpen.current) dismiss();
    if (total) wasOpen.current = true;
  }, [total]);
  return null;
}
