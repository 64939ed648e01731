// White space and blank text, by the lists in spec/packet.md. JavaScript's \s is another set.
const WHITE_SPACE = /[\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+/;
const VISIBLE =
  // biome-ignore lint/suspicious/noMisleadingCharacterClass: each code point stands alone
  /[^\0-\x20\x7f-\xa0\xad\u115f\u1160\u1680\u180e\u2000-\u200f\u2028-\u202f\u205f-\u206f\u2800\u3000\u3164\ufe00-\ufe0f\ufeff\uffa0]/;

/** The runs of text between white space.
 * @param {string} text */
export const wordsOf = (text) => text.split(WHITE_SPACE).filter(Boolean);
/** @param {unknown} value */
export const isBlank = (value) => typeof value === "string" && !VISIBLE.test(value);
/** @param {string} text */
export const utf8 = (text) => new TextEncoder().encode(text);

/** JavaScript has no case folding. Lower, upper, then lower case folds ß and ς too.
 * @param {string} text */
export const fold = (text) =>
  text.replace(/[^ı]+/g, (part) => part.toLowerCase().toUpperCase().toLowerCase());

/** Orders strings by code point. JavaScript's own order puts U+10000 before U+E000.
 * @type {(a: string, b: string) => number} */
export const byCodePoint = (a, b) => {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
};

/** @param {string[]} words */
export const listOf = (words) => new Intl.ListFormat("en-GB").format(words);

/** @param {string} text */
export function fromBase64(text) {
  const binary = atob(text);
  return new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
}
