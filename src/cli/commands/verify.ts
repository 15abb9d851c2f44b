import type { Command } from 'commander';
import { type GuardReport, verifyGuards } from '../../doctor/verify.ts';
import { counting } from '../../errors/counting.ts';
import { InputError } from '../../errors/expected.ts';
import { action, define, type Flags } from '../command.ts';
import { EXIT } from '../exit.ts';
import { loadSettings } from '../load.ts';
import { answer, type OptionalLine } from '../output.ts';

export function register(program: Command): void {
  define(
    program,
    'verify',
    "Compare the manifest with the API's guarded routes. It calls no job.",
    'verify',
  ).action(action(verify));
}

async function verify(flags: Flags): Promise<number> {
  const settings = loadSettings(flags, 'calls');
  const guards = await verifyGuards(settings);
  if (guards.length === 0) {
    const fix =
      'Mount guard.router() in the API and add `guard: { path: /_dispatch }`, as docs/guard.md shows.';
    throw new InputError(`No job of ${settings.site.manifestPath} is called through a guard. ${fix}`);
  }
  const ok = guards.every(({ problems }) => problems.length === 0);
  answer(flags, { ok, guards }, () => guards.flatMap(linesOf));
  return ok ? EXIT.done : EXIT.failed;
}

function linesOf({ url, jobs, keeps_receipts, problems, unused }: GuardReport): OptionalLine[] {
  return [
    ...problems.map(({ message }) => `error: ${message}`),
    ...unused.map(({ method, path }) => `note: no job calls ${method} ${path}`),
    keeps_receipts === false && 'note: the guard keeps no receipts, so a call that times out stays unknown',
    `${problems.length === 0 ? 'OK' : 'FAIL'}  ${url}, ${counting(jobs, 'job')}`,
  ];
}
