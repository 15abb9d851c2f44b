/** systemd, through `systemctl` and `loginctl`. */
import { execa } from 'execa';
import { ExpectedError } from '../../errors/expected.ts';
import { shellCommand } from '../../errors/quote.ts';
import { MINUTE } from '../../time/duration.ts';
import type { Scope } from './unit.ts';

export function commandFor(program: 'systemctl' | 'journalctl', scope: Scope, ...words: string[]): string[] {
  return [program, ...(scope === 'user' ? ['--user'] : []), ...words];
}

export async function systemctl(scope: Scope, ...words: string[]): Promise<string> {
  const command = commandFor('systemctl', scope, ...words);
  const { failed, code, stdout, stderr, shortMessage } = await ask(command);
  if (!failed) return stdout;
  const cause = code === 'ENOENT' ? 'there is no such program' : stderr?.trim() || shortMessage;
  throw new ExpectedError(`\`${shellCommand(command)}\` failed: ${cause}`);
}

/** Without this, a user's units end at logout, and do not start at boot. */
export async function isLingering(user: string): Promise<boolean> {
  return (await ask(['loginctl', 'show-user', '--property=Linger', user])).stdout === 'Linger=yes';
}

export async function tryToLinger(user: string): Promise<boolean> {
  if (await isLingering(user)) return true;
  return !(await ask(['loginctl', '--no-ask-password', 'enable-linger', user])).failed;
}

export function lingerCommand(user: string): string {
  return shellCommand(['sudo', 'loginctl', 'enable-linger', user]);
}

function ask([program = '', ...words]: string[]) {
  // Longer than systemd itself waits for a unit to stop.
  return execa(program, words, { stdin: 'ignore', timeout: 2 * MINUTE, reject: false });
}
