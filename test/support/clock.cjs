// Preloaded into the built CLI. `TEST_CLOCK` is an instant at which the clock stands, a file that holds one, or
// ±milliseconds to shift the clock by.
const { readFileSync } = require('node:fs');

const setting = process.env.TEST_CLOCK;
const real = Date.now;
if (/^[+-]/.test(setting)) Date.now = () => real() + Number(setting);
else Date.now = () => Number(setting.startsWith('/') ? readFileSync(setting, 'utf8') : setting);
