import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Most tests wait on real processes, so the limits only catch a hang.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 4,
    // A new process for each file would spend a minute on loading the same libraries.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
  },
});
