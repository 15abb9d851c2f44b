/** For each format of a body. A URL is encoded like a form, and a header like text. */
export const ENCODERS = {
  text: (value: string) => value,
  json: (value: string) => JSON.stringify(value).slice(1, -1),
  // It also encodes !'()*, so that a URL parser changes nothing afterwards.
  form: (value: string) =>
    encodeURIComponent(value.toWellFormed()).replace(
      /[!'()*]/g,
      (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
    ),
};

/** A secret as it is sent, and as a form's encoder spells it. `redact` finds other percent-encodings by itself. */
export function spellingsOf(secret: string): string[] {
  const { json, form } = ENCODERS;
  return [secret, json(secret), form(secret), form(secret).replaceAll('%20', '+')];
}
