/** Each scenario does its harm `size` times, and gives the tally with a count of the faults that really landed. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startQuickDatabase } from '../../ops/demo/database.ts';
import { createSandbox } from '../support/sandbox.ts';
import { MINUTE, openArena } from './arena.ts';

async function inArena(options, play) {
  const arena = await openArena(options);
  try {
    return await play(arena);
  } finally {
    await arena.close();
  }
}

async function killAfter(ms, child) {
  await Promise.race([sleep(ms), child]);
  child.kill('SIGKILL');
  return (await child).signal === 'SIGKILL';
}

/** After a kill, the next tick comes in the same minute as often as in the next. */
export function kills(size) {
  return inArena({}, async (arena) => {
    await arena.calmTick();
    let life = 0;
    let killed = 0;
    for (let round = 0; killed < size; round++) {
      // A life that was measured on a busy machine would make most later kills come too late.
      if (round % 20 === 0) {
        arena.advance(MINUTE);
        life = await arena.calmTick();
      }
      if (arena.random(2) < 1) arena.advance(MINUTE);
      const tick = arena.tick();
      // The first third of a life is Node starting, where a kill proves nothing. One kill in four is aimed at a call.
      const isAimed = killed % 4 === 0;
      arena.duringCall = isAimed ? () => tick.kill('SIGKILL') : undefined;
      if (await killAfter(isAimed ? 2 * life : life / 3 + arena.random((2 * life) / 3), tick)) killed++;
      arena.duringCall = undefined;
    }
    return { ...(await arena.finish()), overlaps: arena.overlaps, faults: { SIGKILLs: killed } };
  });
}

/** The first 30 also race to create the store. */
export function stampede(size) {
  return inArena({}, async (arena) => {
    for (let round = 0; round < size; round++) {
      await Promise.all(Array.from({ length: 30 }, arena.calmTick));
      arena.advance(MINUTE);
    }
    return { ...(await arena.finish()), overlaps: arena.overlaps, faults: { ticks: 30 * size } };
  });
}

/** The API drops its connections in a call or before the tick, and is back for the retry or only after it. */
export function restarts(size) {
  return inArena({}, async (arena) => {
    await arena.calmTick();
    for (let round = 0; round < size; round++) {
      arena.advance(MINUTE);
      let callsLeft = Math.floor(arena.random(4));
      arena.duringCall = () => --callsLeft === 0 && arena.api.stop();
      if (callsLeft === 0) arena.api.stop();
      const tick = arena.tick();
      await (round % 2 === 0 ? tick : sleep(600));
      arena.duringCall = undefined;
      arena.api.stop();
      await arena.api.restart();
      await tick;
      if (arena.random(3) < 2) await arena.calmTick();
    }
    return { ...(await arena.finish()), overlaps: arena.overlaps, faults: { restarts: size } };
  });
}

/** The runtime directory is a small tmpfs. It fills before a tick, to all but a few pages, or during a call. */
export function fullDisk(size) {
  return inArena({}, async (arena) => {
    const { sh, under, remove } = await createSandbox(arena.hosts[0].dir);
    const fill = (spare) => sh(`cat /dev/zero >>.runtime/filler; truncate -s -${spare}K .runtime/filler`);
    try {
      await sh('mkdir .runtime && mount -t tmpfs -o size=16m,mode=700 tmpfs .runtime');
      arena.under = under;
      await arena.calmTick();
      let refused = 0;
      for (let round = 0; round < size; round++) {
        arena.advance(MINUTE);
        let filling;
        arena.duringCall = round % 2 === 0 ? () => (filling ??= fill(0)) : undefined;
        if (round % 2 === 1) await fill(4 * Math.floor(arena.random(80)));
        if (/disk may be full/.test((await arena.tick()).stderr)) refused++;
        await filling;
        arena.duringCall = undefined;
        await sh('rm -f .runtime/filler');
        if (arena.random(2) < 1) await arena.calmTick();
      }
      const faults = { 'ticks stopped by the disk': refused };
      return { ...(await arena.finish()), overlaps: arena.overlaps, faults };
    } finally {
      await remove();
    }
  });
}

/** Overlaps are not counted: a host learns that it has lost its lock a moment after another can take it. */
export async function threeHosts(size, start = startQuickDatabase) {
  const database = await start();
  const variables = { DISPATCH_STORE_URL: await database.create() };
  const faults = { 'connections killed': 0, 'server restarts': 0, SIGKILLs: 0 };
  const killConnection = async (random) => {
    const ids = await database.sessions();
    await database.endSession(ids[Math.floor(random(ids.length))]);
    faults['connections killed']++;
  };
  const killServer = async () => {
    await database.kill();
    await database.start();
    faults['server restarts']++;
  };

  return inArena({ offsets: [0, 10_000, 20_000], variables }, async (arena) => {
    const { hosts, random } = arena;
    await Promise.all(hosts.map(arena.tick));
    for (let round = 1; round <= size; round++) {
      arena.advance(20_000 + random(40_000));
      let restarting;
      arena.duringCall = async () => {
        if (round % 10 === 0) restarting ??= killServer();
        // The connection that is picked may have closed by itself.
        else if (random(2) < 1) await killConnection(random).catch(() => {});
      };
      const lives = hosts.map(async (host) => {
        if (random(5) > 1) await arena.tick(host);
        else if (await killAfter(random(600), arena.tick(host))) faults.SIGKILLs++;
      });
      await Promise.all(lives);
      await restarting;
    }
    return { ...(await arena.finish()), faults };
  }).finally(database.remove);
}
