/**
 * How a secret is recognised. A false alarm costs only a line in the env file, so a doubtful value counts as
 * a secret.
 */

const WORDS =
  /token|secret|passw|passphrase|pwd|credential|auth(?!or)|authoriz|cookie|signature|hmac|sess(ion)?[_-]?id/
    .source;
const ENDINGS = /key|(?<![a-z])(pass|pw|pin|jwt|sig|sid)/.source;
const SECRET_NAME = new RegExp(`${WORDS}|(${ENDINGS})\\W?$|^[pk]$`, 'i');
/** A labelled secret inside other text, such as a nested URL or XML, or the password of a URL. */
const LABELLED = new RegExp(
  `((${WORDS})\\w{0,30}|${ENDINGS})["']?\\s{0,9}[=:>]|://[^/@]{1,200}@|\\bbearer `,
  'i',
);

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !/[_-](user(name)?|type|mode)$/i.test(name);
}

/** Any value of such a parameter or header is a secret, however plain it looks. `max_tokens` is a count, and no secret. */
export function saysSecret(name: string): boolean {
  return /key(?!word|board)|token(?!s)|secret|passw/i.test(name);
}

/** Such values are settings, as in `max_tokens=100`, and blanking them would garble every output. */
export function isTrivial(value: string): boolean {
  return /^(\d{0,3}|true|false|null)$/.test(value);
}

export function looksSecret(text: string): boolean {
  return LABELLED.test(text) || (text.match(/[\w+/~.-]{16,}/g) ?? []).some(looksRandom);
}

/** Names are made of words, as in `checkMatch2Day` or `send-report-2026-01`. A random key splits into tiny pieces. */
function looksRandom(run: string): boolean {
  // Short parts between separators tell nothing either way.
  const parts = run.split(/[\W_]/).filter((part) => !/^(\d{0,4}|[a-z]{1,4}|v\d+)$/i.test(part));
  const size = parts.join('').length;
  const pieces = parts.flatMap((part) => part.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? []);
  const numbers = pieces.filter((piece) => /\d/.test(piece));
  const hasTinyPieces = numbers.length > 2 || size < 3.8 * pieces.length;
  return size >= 12 && (hasTinyPieces || pieces.filter(isWord).join('').length < 0.7 * size);
}

function isWord(piece: string): boolean {
  const vowels = piece.match(/[aeiouy]/gi)?.length ?? 0;
  const hasVowels = vowels >= (piece.length > 10 ? 0.3 * piece.length : 1);
  return piece.length > 2 && hasVowels && !/[^aeiouy]{6}|^[a-f]{7,}$/i.test(piece);
}
