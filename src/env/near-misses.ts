/** A variable whose name is mistyped would be ignored, and its default would be used without a word. */
import { distance } from 'fastest-levenshtein';

const MOST_EDITS = 2;
const OWN_WORD = /^((?:DEV_)?(?:CRON|KASI))(_.*)/;

/** The known name that a variable was probably meant to have. The caller has left out the known names themselves. */
export function meantBy(name: string, known: readonly string[]): string | undefined {
  const typed = name.toUpperCase();
  let best: string | undefined;
  let fewest = MOST_EDITS + 1;
  for (const candidate of known) {
    if (Math.abs(candidate.length - typed.length) > MOST_EDITS) continue;
    const edits = distance(typed, candidate);
    if (edits >= fewest || (edits === MOST_EDITS && hasAnotherWord(typed, candidate))) continue;
    best = candidate;
    fewest = edits;
  }
  return best;
}

/**
 * Two edits turn a word of four letters into another word. An API that shares the file may well have
 * `CDN_BASE_URL`, `CRM_TOKEN` or `API_BASE_URL`. Two letters that changed places are still a typo.
 */
function hasAnotherWord(typed: string, known: string): boolean {
  const [, word, rest] = OWN_WORD.exec(known) ?? [];
  if (!word || !rest || !typed.endsWith(rest) || typed.includes(word.slice(-4))) return false;
  return lettersOf(typed) !== lettersOf(known);
}

function lettersOf(name: string): string {
  return [...name].sort().join('');
}
