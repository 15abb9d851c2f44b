import type { ComponentChild, ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Refusal } from '../api.ts';
import { refresh } from '../polling.ts';
import { type Notice, useSite } from '../site.ts';
import { Words } from './time.tsx';

interface Props {
  title: string;
  verb: string;
  /** The job's name, which must be typed first. */
  destructive?: string | false;
  isReady?: boolean;
  /** Makes the change, and says what happened. */
  submit(form: FormData): Promise<Notice>;
  children?: ComponentChildren;
}

const UNKNOWN =
  'The server did not answer, so this may or may not have been done. Look at Audit before you try again.';

/**
 * Asks before a change. A refusal is shown and keeps what was typed. A request that has left cannot be taken
 * back, so Cancel is then no longer offered, and its result is shown even if the dialog has been closed.
 */
export function Dialog({ title, verb, destructive, isReady = true, submit, children }: Props) {
  const { open, notify } = useSite();
  const element = useRef<HTMLDialogElement>(null);
  // State is set a moment later, and a second Enter may come before that.
  const isPending = useRef(false);
  const heading = useRef<HTMLHeadingElement>(null);
  const [isSent, setSent] = useState(false);
  const [problem, setProblem] = useState('');
  const [typed, setTyped] = useState('');
  useLayoutEffect(() => {
    element.current?.showModal();
    // In a field, a second Enter would confirm what nobody has read.
    heading.current?.focus();
  }, []);

  const send = async (form: FormData) => {
    const dialog = element.current;
    setSent(true);
    setProblem('');
    try {
      notify(title, await submit(form));
      dialog?.close();
    } catch (error) {
      const message = error instanceof Refusal ? error.message : UNKNOWN;
      if (dialog?.open) setProblem(message);
      else notify(title, { tone: 'FAIL', text: <Words text={`${title}: ${message}`} /> });
    }
    isPending.current = false;
    setSent(false);
    refresh();
  };
  const onClose = () => {
    if (isPending.current) notify(title, { tone: 'SKIP', text: `${title}: sent, and not yet answered.` });
    // The event comes late, when another dialog may have taken its place.
    if (element.current) open(null);
  };

  return (
    <dialog ref={element} aria-labelledby="asking" onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (isPending.current) return;
          isPending.current = true;
          void send(new FormData(event.currentTarget));
        }}
      >
        <h2 id="asking" ref={heading} tabIndex={-1}>
          {title}
        </h2>
        {children}
        {destructive && (
          <label>
            <span>
              <strong class="FAIL">This job is destructive.</strong> Type <code>{destructive}</code> to
              confirm
            </span>
            <input
              value={typed}
              autocomplete="off"
              autocapitalize="off"
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
          </label>
        )}
        <p role="alert" class={isSent ? 'muted' : 'FAIL'}>
          {isSent ? 'Sent. It can no longer be cancelled.' : <Words text={problem} />}
        </p>
        <div class="actions">
          <button type="button" onClick={() => element.current?.close()}>
            {isSent ? 'Hide' : 'Cancel'}
          </button>
          <button
            type="submit"
            class={destructive ? 'primary FAIL' : 'primary'}
            disabled={!isReady || (Boolean(destructive) && typed.trim().normalize() !== destructive)}
            aria-disabled={isSent}
          >
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

interface ActionProps {
  label: string;
  /** Lets a screen reader distinguish buttons that have the same label. */
  subject?: string | undefined;
  disabled?: boolean;
  children: ComponentChild;
}

/** A button that opens the dialog in it. The read token gets none. */
export function Action({ label, subject, disabled, children }: ActionProps) {
  const { overview, open } = useSite();
  if (overview.read_only) return null;
  return (
    <button
      type="button"
      aria-label={subject && `${label} ${subject}`}
      aria-disabled={disabled}
      onClick={() => disabled || open(children)}
    >
      {label}
    </button>
  );
}
