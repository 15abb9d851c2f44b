import { parse } from 'dotenv';
import { ENVIRONMENTS, type Environment, isToken } from '../env/env.ts';
import type { Conversion } from './calls.ts';

/** The env file's lines for the secrets that were found, and the names whose values it could not be given. */
export function envFileOf({ secrets, tokens }: Conversion, environment: Environment) {
  const values = new Map(secrets);
  const [token = ''] = tokens;
  if (tokens.size === 1 && isToken(token)) values.set(`${ENVIRONMENTS[environment].prefix}TOKEN`, token);

  const lines = [...values].map(([name, value]) => ({ name, text: value && assignment(name, value) }));
  return {
    text: lines.map(({ name, text }) => `${text ?? `# ${name}=`}\n`).join(''),
    unset: lines.filter(({ text }) => !text).map(({ name }) => name),
  };
}

/** An env file has no escapes, so the value goes between quotes that it does not hold. */
function assignment(name: string, value: string): string | undefined {
  return [...'\'"`']
    .filter((quote) => !value.includes(quote) && !value.endsWith('\\'))
    .map((quote) => `${name}=${quote}${value}${quote}`)
    .find((line) => parse(line)[name] === value);
}
