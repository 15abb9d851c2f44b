import { userInfo } from 'node:os';

/** A container may run under a number that no account has. */
export function ownUser(): { name: string; uid: number; gid: number; home: string } {
  try {
    const { username, uid, gid, homedir } = userInfo();
    return { name: username, uid, gid, home: homedir };
  } catch {
    const uid = process.getuid?.() ?? -1;
    const gid = process.getgid?.() ?? -1;
    return { name: String(uid), uid, gid, home: '/' };
  }
}
