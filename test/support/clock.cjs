// Preloaded into the built CLI. `TEST_CLOCK` is an instant at which the clock stands, or ±milliseconds to shift it by.
const setting = process.env.TEST_CLOCK;
const real = Date.now;
Date.now = /^[+-]/.test(setting) ? () => real() + Number(setting) : () => Number(setting);
