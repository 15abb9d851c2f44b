import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { asInstalled } from '../../controls/installed.ts';
import { InputError } from '../../errors/expected.ts';
import { gatherFacts } from '../../health/facts.ts';
import { metricsOf } from '../../health/metrics.ts';
import { statusOf } from '../../health/status.ts';
import { inspect, settingsOf } from '../../manifest/settings.ts';
import { withStore } from '../../store/open.ts';
import { action, define, type Flags } from '../command.ts';
import { EXIT } from '../exit.ts';
import { announced } from '../load.ts';
import { answer, print } from '../output.ts';

export function register(program: Command): void {
  define(program, 'status', 'Say whether all is well: exit 0 if so, 1 if not.', 'status --prometheus')
    .option('--prometheus', 'print metrics in the Prometheus text format')
    .action(action(status));
}

async function status(flags: Flags & { prometheus?: boolean }): Promise<number> {
  if (flags.prometheus && flags.json) throw new InputError('Choose one of --prometheus and --json.');
  const inspection = announced(inspect(flags, 'operates'));
  // A mistyped path is bad usage. A manifest that has gone from under its ticks is bad health.
  if (![inspection.site.manifestPath, inspection.site.runtimeDir].some((path) => existsSync(path)))
    settingsOf(inspection);

  const address = await asInstalled(inspection);
  const wanted = flags.prometheus ? 'metrics' : 'findings';
  const facts = await gatherFacts(inspection, (use) => withStore(address, 'read', use), Date.now(), wanted);
  const found = statusOf(facts);
  if (flags.prometheus) print(metricsOf(facts).trimEnd().split('\n'));
  else {
    answer(flags, found, () => [
      `${found.name} is ${found.healthy ? 'healthy' : 'unhealthy'}. Last tick: ${found.last_tick_at ?? 'none'}${found.tick_source === 'run' ? ', from `dispatch run`' : ''}.`,
      ...found.problems.map(({ code, message }) => `FAIL  ${code}: ${message}`),
      ...found.warnings.map(({ code, message }) => `WARN  ${code}: ${message}`),
    ]);
  }
  return found.healthy ? EXIT.done : EXIT.failed;
}
