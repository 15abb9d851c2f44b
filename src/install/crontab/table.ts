/** A user's crontab, through the `crontab` program. */
import { execa } from 'execa';
import { ownUser } from '../../env/user.ts';
import { ExpectedError, InputError } from '../../errors/expected.ts';
import { quote } from '../../errors/quote.ts';

export interface Account {
  name: string;
  uid: number;
  gid: number;
  home: string;
}

/** `bytes` is in Latin-1, which gives back whatever the line held, even if that was not UTF-8. */
export interface Line {
  text: string;
  bytes: string;
}

/** The message of Debian's cron and cronie, and that of busybox. */
const NO_CRONTAB = /^(crontab: )?(no crontab for |can't open '[^'/]+': No such file or directory$)/m;

export class NoCronError extends ExpectedError {}

export async function accountOf(name: string | undefined): Promise<Account> {
  const own = ownUser();
  if (name === undefined || name === own.name) return { ...own, home: process.env.HOME || own.home };
  if (own.uid !== 0)
    throw new InputError(`Only root may use --user for ${quote(name)}. Run the command again with sudo.`);
  const { failed, stdout } = await execa('getent', ['passwd', '--', name], { reject: false });
  if (failed) throw new InputError(`--user: there is no user ${quote(name)}`);
  const [, , uid, gid, , home = '/'] = stdout.split(':');
  return { name, uid: Number(uid), gid: Number(gid), home };
}

export function lineOf(text: string): Line {
  return { text, bytes: Buffer.from(text).toString('latin1') };
}

export function bytesOf(lines: Line[]): Buffer {
  return Buffer.from(lines.map(({ bytes }) => `${bytes}\n`).join(''), 'latin1');
}

export async function readCrontab(account: Account): Promise<Line[]> {
  const { failed, stdout, stderr, cause } = await crontab(account, '-l');
  // It exits 1 both when there is none and when it fails, and taking a failure for none would wipe it.
  if (failed && NO_CRONTAB.test(stderr)) return [];
  if (failed) throw new ExpectedError(`\`crontab -l\` failed, so nothing was changed: ${cause}`);
  const lines = stdout === '' ? [] : stdout.replace(/\n$/, '').split('\n');
  return lines.map((bytes) => ({ bytes, text: Buffer.from(bytes, 'latin1').toString() }));
}

/** Like `readCrontab`, but a host without cron has an empty crontab. */
export function readCrontabIfAny(account: Account): Promise<Line[]> {
  return readCrontab(account).catch((error) => (error instanceof NoCronError ? [] : Promise.reject(error)));
}

/** Checks that the crontab still is `before`, writes `after`, and reads it back. */
export async function writeCrontab(account: Account, before: Line[], after: Line[], backup: string) {
  const holds = async (lines: Line[]) => bytesOf(await readCrontab(account)).equals(bytesOf(lines));
  if (!(await holds(before)))
    throw new ExpectedError(
      'Someone edited the crontab just now, so dispatch has not changed it. Run the command again.',
    );
  const { failed, cause } = await crontab(account, '-', bytesOf(after));
  if (failed)
    throw new ExpectedError(
      `\`crontab\` refused the new table: ${cause}. The old one is saved in ${backup}.`,
    );
  if (!(await holds(after))) {
    throw new ExpectedError(
      `The crontab does not read back as it was written, so lines may be lost. Look at \`crontab -l\`. The old one is saved in ${backup}.`,
    );
  }
}

async function crontab({ name }: Account, action: string, input: Buffer = Buffer.alloc(0)) {
  const user = name === ownUser().name ? [] : ['-u', name];
  const { failed, code, stdout, stderr, shortMessage } = await execa('crontab', [...user, action], {
    input,
    encoding: 'latin1',
    stripFinalNewline: false,
    env: { LC_ALL: 'C' },
    timeout: 30_000,
    reject: false,
  });
  if (code === 'ENOENT') {
    throw new NoCronError(
      'This host has no `crontab` program. Install cron, or use `dispatch install --systemd` or `dispatch run`.',
    );
  }
  return { failed, stdout, stderr: stderr ?? '', cause: stderr?.trim() || shortMessage };
}
