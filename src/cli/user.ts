import { userInfo } from 'node:os';

/** Who is typing, for the audit trail. */
export function userName(): string {
  const { username } = userInfo();
  const invoker = process.env.SUDO_USER;
  return invoker && invoker !== username ? `${invoker} (sudo as ${username})` : username;
}
