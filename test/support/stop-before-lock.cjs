// Preloaded into the built CLI. It stops by SIGSTOP just before it first asks for a lock, with the store open.
const childProcess = require('node:child_process');
const { syncBuiltinESMExports } = require('node:module');
const { Socket } = require('node:net');

let hasStopped = false;

function stopIn(owner, method, pattern) {
  const real = owner[method];
  owner[method] = function (...values) {
    if (!hasStopped && pattern.test(String(values[0]))) {
      hasStopped = true;
      process.kill(process.pid, 'SIGSTOP');
    }
    return real.apply(this, values);
  };
}

stopIn(childProcess, 'spawn', /^flock$/);
stopIn(Socket.prototype, 'write', /GET_LOCK/);
syncBuiltinESMExports();
