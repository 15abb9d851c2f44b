import type { Command } from 'commander';
import { BusyError } from '../../errors/expected.ts';
import { withFence } from '../../fence/fence.ts';
import { withOwnFence } from '../../fence/own.ts';
import { fenceStatus } from '../../fence/status.ts';
import { runChild } from '../child.ts';
import { action, define, type Flags } from '../command.ts';
import { loadSettings } from '../load.ts';
import { answer } from '../output.ts';

export function register(program: Command): void {
  const fence = define(
    program,
    'fence',
    'Look at the MySQL fence, or take it as a data tool does.',
    'fence status',
  );
  define(
    fence,
    'status',
    'Say who holds the lock, and how many synthetic roots there are.',
    'fence status',
  ).action(action(status));
  define(
    fence,
    'run <command...>',
    'Run a command holding the lock, whatever the roots.',
    'fence run -- ./seed.sh',
  ).action(action(run));
}

async function status(flags: Flags): Promise<void> {
  const found = await withOwnFence(loadSettings(flags, 'operates'), fenceStatus);
  const holder = `connection ${found.connection_id}${found.holder ? ` (${found.holder})` : ''}`;
  answer(flags, found, () => [
    `The lock ${found.lock_name} is ${found.held ? `held by ${holder}` : 'free'}.`,
    `Synthetic roots: ${found.synthetic_roots}.`,
  ]);
}

async function run(flags: Flags, words: string[]): Promise<number> {
  const passage = await withOwnFence(loadSettings(flags, 'operates'), (fence) =>
    withFence({ ...fence, syntheticRootsSql: undefined }, (lost) => runChild(flags, words, lost)),
  );
  if (passage.kind !== 'passed')
    throw new BusyError('The fence is held, so the command was not run. See `dispatch fence status`.');
  answer(flags, { exit_code: passage.value }, () => []);
  return passage.value;
}
