// Preloaded into the built CLI. It dies by SIGKILL just before the `TEST_KILL_AT`th statement that changes a store.
const { Socket } = require('node:net');
const { Statement } = require('better-sqlite3/build/Release/better_sqlite3.node');

let left = Number(process.env.TEST_KILL_AT);

function countIn(prototype, method, textOf) {
  const real = prototype[method];
  prototype[method] = function (...values) {
    if (
      /CREATE |DROP |INSERT |REPLACE |UPDATE |DELETE |COMMIT$/.test(textOf(this, ...values)) &&
      --left === 0
    )
      process.kill(process.pid, 'SIGKILL');
    return real.apply(this, values);
  };
}

countIn(Statement.prototype, 'run', (statement) => statement.source);
countIn(Socket.prototype, 'write', (_, packet) => String(packet));
