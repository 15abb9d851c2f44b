import { ownUser } from '../env/user.ts';

/** Who is typing, for the audit trail. */
export function userName(): string {
  const username = ownUser().name;
  const invoker = process.env.SUDO_USER;
  return invoker && invoker !== username ? `${invoker} (sudo as ${username})` : username;
}
