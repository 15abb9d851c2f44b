import { once } from 'node:events';
import { execa } from 'execa';

// faketime names its files in /dev/shm after its process id, which repeats from one sandbox to the next.
const ISOLATE = `set -e
for dir in /var/spool/cron /etc/cron.d /run /dev/shm; do mount -t tmpfs -o mode=755 tmpfs $dir; done
mkdir -m 1730 /var/spool/cron/crontabs
: >/run/crontab && chmod 644 /run/crontab && mount --bind /run/crontab /etc/crontab
echo ready && cat`;

/**
 * Mount and process namespaces in which the real cron has crontabs of its own, and a disk can be small.
 * An ordinary user is root in it through a user namespace.
 */
export async function createSandbox(cwd) {
  const isRoot = process.getuid() === 0;
  const flags = [
    '--mount',
    '--ipc',
    '--pid',
    '--fork',
    '--kill-child',
    '--mount-proc',
    ...(isRoot ? [] : ['--map-root-user']),
  ];
  const keeper = execa('unshare', [...flags, 'sh', '-c', ISOLATE], { reject: false });
  const failed = keeper.then(({ stderr }) =>
    Promise.reject(new Error(`These tests need root, or user namespaces: ${stderr}`)),
  );
  await Promise.race([once(keeper.stdout, 'data'), failed]);

  const namespaces = `/proc/${keeper.pid}/ns`;
  const user = isRoot ? [] : [`--user=${namespaces}/user`, '--preserve-credentials'];
  const under = [
    'nsenter',
    ...user,
    `--mount=${namespaces}/mnt`,
    `--ipc=${namespaces}/ipc`,
    `--pid=${namespaces}/pid_for_children`,
    'env',
    '-C',
    cwd,
    'PATH=/usr/bin:/bin:/usr/sbin',
    'LOGNAME=root',
  ];
  return {
    under,
    sh: async (script, options) =>
      (await execa(under[0], [...under.slice(1), 'sh', '-c', script], options)).stdout,
    async remove() {
      keeper.kill('SIGKILL');
      await keeper;
    },
  };
}
