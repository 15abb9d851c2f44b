// The least that a cold Node process can do for COUNT jobs on PORT: for each, one sync of the disk and one round trip.
const { fsyncSync, openSync, writeSync } = require('node:fs');
const { connect } = require('node:net');

const file = openSync('claim', 'w');

function call(index) {
  if (index === Number(process.env.COUNT)) return;
  writeSync(file, String(index), 0);
  fsyncSync(file);
  connect(Number(process.env.PORT), '127.0.0.1')
    .on('close', () => call(index + 1))
    .resume()
    .write(`GET /job${index} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n`);
}

call(0);
