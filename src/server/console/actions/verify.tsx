import type { GuardReport } from '../../../doctor/verify.ts';
import { send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import type { Notice } from '../site.ts';

const MAX_LISTED = 8;

export function Verify() {
  return (
    <Action label="Verify the API">
      <Dialog title="Verify the API" verb="Verify" submit={submit}>
        <p>
          This compares the manifest with the routes that the API guards, and checks its token. It calls no
          job.
        </p>
      </Dialog>
    </Action>
  );
}

async function submit(): Promise<Notice> {
  const { ok, guards } = await send<{ ok: boolean; guards: GuardReport[] }>('POST', 'verify');
  const lines = [
    ...guards.flatMap(({ problems }) => problems.map(({ message }) => message)),
    ...guards.flatMap(({ url, keeps_receipts, unused }) => [
      ...(keeps_receipts === false
        ? [`${url} keeps no receipts, so a call that times out stays unknown`]
        : []),
      ...unused.map(({ method, path }) => `No job calls ${method} ${path}`),
    ]),
  ];
  const text = (
    <>
      {ok ? 'The API and the manifest agree.' : 'The API could not be verified.'}
      {lines.slice(0, MAX_LISTED).map((line) => (
        <small key={line}>{line}</small>
      ))}
      {lines.length > MAX_LISTED && (
        <small>and {lines.length - MAX_LISTED} more, which dispatch verify lists</small>
      )}
    </>
  );
  return { tone: ok ? (lines[0] ? 'SKIP' : 'PASS') : 'FAIL', text };
}
