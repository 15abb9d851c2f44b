/** What `serve` and `run --serve` share. */
import type { Command } from 'commander';
import { type Binding, bindingOf } from '../server/binding.ts';
import { collect, type Flags, parseNumber } from './command.ts';

export interface ServeFlags extends Flags {
  port?: string;
  host?: string;
  allowHost?: string[];
}

export function withServeFlags(command: Command): Command {
  return command
    .option('--port <n>', 'the port, or 0 for a free one (default: 8787)')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--allow-host <name>', 'answer to this Host too (repeatable)', collect);
}

export function parseBinding({ host = '127.0.0.1', port = '8787', allowHost = [] }: ServeFlags): Binding {
  return bindingOf(host, parseNumber('--port', port, 0, 65_535), allowHost);
}
