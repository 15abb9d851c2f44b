import { distance } from 'fastest-levenshtein';

/** The known word that a mistyped one is nearest to, if it is near enough to have been meant. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const typed = word.slice(0, 200).toLowerCase();
  let best: { word: string; edits: number } | undefined;
  for (const candidate of known) {
    const edits = distance(typed, candidate.toLowerCase());
    const isNear =
      edits <= Math.max(typed.length, candidate.length) / 3 ||
      // Two letters that changed places count as two edits, which is much in a short word.
      (edits === 2 && lettersOf(typed) === lettersOf(candidate.toLowerCase()));
    if (isNear && (!best || edits < best.edits)) best = { word: candidate, edits };
  }
  return best?.word;
}

/** A sentence to append to an error, or nothing. */
export function didYouMean(word: string, known: readonly string[]): string {
  const meant = nearest(word, known);
  return meant === undefined ? '' : ` Did you mean "${meant}"?`;
}

function lettersOf(word: string): string {
  return [...word].sort().join('');
}
