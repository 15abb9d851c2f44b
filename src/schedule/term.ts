import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';

const UNITS = [
  { unit: 's', perNext: 60, quartz: (step: string) => `${step} * * * * ?` },
  { unit: 'm', perNext: 60, quartz: (step: string) => `0 ${step} * * * ?` },
  { unit: 'h', perNext: 24, quartz: (step: string) => `0 0 ${step} * * ?` },
  { unit: 'd', perNext: 1, quartz: () => '0 0 0 * * ?' },
];

/** A term such as `10s` is shorthand for a clock-aligned Quartz schedule. Other text gives undefined. */
export function termToQuartz(text: string): string | undefined {
  const [, digits, letter] = /^(\d+) ?([smhd])$/.exec(text) ?? [];
  const term = UNITS.find(({ unit }) => unit === letter);
  if (!term) return undefined;
  const count = Number(digits);
  if (term.perNext % count !== 0) {
    const counts = Array.from({ length: term.perNext }, (_, index) => index + 1);
    const terms = counts.filter((each) => term.perNext % each === 0).map((each) => `${each}${letter}`);
    throw new InputError(`a term must fit the clock evenly (${terms.join(', ')}), found ${quote(text)}`);
  }
  if (count === term.perNext) return term.quartz('0');
  return term.quartz(count === 1 ? '*' : `*/${count}`);
}
