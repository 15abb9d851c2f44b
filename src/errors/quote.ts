const MAX_SHOWN = 60;

/** A user's text as a message shows it: quoted, escaped and short. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text);
}

/** Writes as `\u202e` each character that moves the cursor, breaks a line or turns the text round. JSON stays JSON. */
export function escapeControls(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Words as `sh` must be given them to read them back unchanged. */
export function shellCommand(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w@+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(' ');
}
