import { InputError } from '../errors/expected.ts';

const MAX_URLS = 100;

/** An escaped bracket, `[]` or an IPv6 host, which are plain text; a set; a range; any other bracket. */
const PART =
  /\\([[\]{}])|(\[\]|\[[\da-f]*:[\da-f:]*\])|\{([^[\]{}]+)\}|\[(\w+)-(\w+)(?::(\d+))?\]|([[\]{}])/gi;

/** The URLs that curl makes of one with `{a,b}` or `[1-3]` in it, in its order. */
export function expandGlob(url: string): string[] {
  let urls = [''];
  let end = 0;
  for (const match of url.matchAll(PART)) {
    const [whole, escaped, plain, set, from = '', to = '', step = '1', stray] = match;
    const text = escaped ?? plain;
    const choices = text ? [text] : (set?.split(',') ?? rangeOf(from, to, Number(step)));
    if (stray || choices.length === 0)
      throw new InputError('curl refuses the brackets in its URL unless it is given -g');
    if (urls.length * choices.length > MAX_URLS) throw new InputError(`it calls more than ${MAX_URLS} URLs`);
    const between = url.slice(end, match.index);
    urls = urls.flatMap((start) => choices.map((choice) => start + between + choice));
    end = match.index + whole.length;
  }
  return urls.map((start) => start + url.slice(end));
}

function rangeOf(from: string, to: string, step: number): string[] {
  const isLetters = /^([a-z]{2}|[A-Z]{2})$/.test(from + to);
  const numberOf = (text: string) => (isLetters ? text.charCodeAt(0) : Number(text));
  const count = step > 0 ? Math.floor((numberOf(to) - numberOf(from)) / step) + 1 : 0;
  return Array.from({ length: Math.min(count, MAX_URLS + 1) }, (_, index) => {
    const value = numberOf(from) + index * step;
    return isLetters ? String.fromCharCode(value) : String(value).padStart(from.length, '0');
  });
}
