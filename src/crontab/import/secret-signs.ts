/** How a secret is recognised. A false alarm costs only a line in the env file, so these lean that way. */

const WORDS =
  /token|secret|passw|passphrase|pwd|credential|auth(?!or)|authoriz|cookie|signature|hmac|sess(ion)?[_-]?id/
    .source;
const ENDINGS = /key|(?<![a-z])(pass|pw|pin|jwt|sig|sid)/.source;
const SECRET_NAME = new RegExp(`${WORDS}|(${ENDINGS})\\W?$`, 'i');
/** A labelled secret inside other text, such as a nested URL or XML, or the password of a URL. */
const LABELLED = new RegExp(`(${WORDS}|${ENDINGS})s?["']?\\s{0,9}[=:>]|://[^/@]{1,200}@|\\bbearer `, 'i');

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** Such values are settings, as in `max_tokens=100`, and blanking them would garble every output. */
export function isTrivial(value: string): boolean {
  return /^(\d{0,3}|true|false|null)$/.test(value);
}

export function looksSecret(text: string): boolean {
  return LABELLED.test(text) || (text.match(/[\w+~.-]{16,}/g) ?? []).some(looksRandom);
}

/** Names are made of words, as in `checkMatch2Day` or `send-report-2026-01`. A key falls into crumbs. */
function looksRandom(run: string): boolean {
  const letters = run.replace(/(?<![a-z\d])(\d{1,4}|[a-z]{1,4}|v\d+)(?![a-z\d])/g, '').replace(/[\W_]/g, '');
  if (letters.length < 12) return false;
  const pieces = letters.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const words = pieces.filter(
    (piece) => /^(?=.*[aeiouy])[a-z]{3,}$/i.test(piece) && !/[^aeiouy]{6}|^[a-f]{7,}$/i.test(piece),
  );
  return words.join('').length < 0.7 * letters.length || letters.length < 3.3 * pieces.length;
}
