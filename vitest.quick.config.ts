import { defineConfig } from 'vitest/config';
import whole from './vitest.config.ts';

/** The pure tests: they need no build, and start no process or server. */
const include = [
  'test/architecture.test.ts',
  'test/{calendar,errors,plan,schedule,time}/**/*.test.ts',
  'test/fence/parse.test.ts',
  'test/http/retry-after.test.ts',
  'test/manifest/{calendars,settings}.test.ts',
  'test/tick/{fast-clock,settle}.test.ts',
];

export default defineConfig({ test: { ...whole.test, include } });
