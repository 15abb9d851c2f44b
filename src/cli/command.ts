/** Defines a command, and reads its flags. */
import type { Command } from 'commander';
import { type Env, secretsOf } from '../env/env.ts';
import { InputError, inField } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { redact } from '../errors/redact.ts';
import type { Locations } from '../manifest/site.ts';

export interface Flags extends Locations {
  json?: boolean;
}

export function define(parent: Command, usage: string, summary: string, ...examples: string[]): Command {
  return parent.command(usage).description(summary).addHelpText('after', examplesText(examples));
}

export function examplesText(examples: string[]): string {
  return `\nExample:\n${examples.map((example) => `  dispatch ${example}`).join('\n')}`;
}

/** Calls `run` with every flag and then the arguments. A number that it gives is the exit code. */
export function action<F, A extends unknown[]>(run: (flags: F, ...values: A) => unknown) {
  return async function (this: Command): Promise<void> {
    const code = await run(this.optsWithGlobals() as F, ...(this.processedArgs as A));
    if (typeof code === 'number') process.exitCode = code;
  };
}

/** Parses the value of a flag, if it was given. An error names the flag. */
export function parseFlag<T>(
  flag: string,
  text: string | undefined,
  parse: (text: string) => T,
): T | undefined {
  return text === undefined ? undefined : inField(flag, () => parse(text));
}

export function parseNumber(name: string, text: string, min: number, max: number): number {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new InputError(`${name}: expected a whole number from ${min} to ${max}, found ${quote(text)}`);
}

/** A note is stored and served, so a secret that was pasted into it is blanked. Without `env`, the caller must do that. */
export function parseNote(text: string | undefined, env?: Env): string | null {
  if (text !== undefined && text.length > 1000)
    throw new InputError('--note: expected at most 1000 characters');
  return text ? redact(text, env ? secretsOf(env) : []) : null;
}

/** For an option that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
