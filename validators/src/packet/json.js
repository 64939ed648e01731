// PKT-8 to PKT-10: JSON that two readers cannot read in two ways.
import { parse, traverse } from "@humanwhocodes/momoa";
import { distinct } from "../common.js";
import { Fault } from "../findings.js";

const STRING_BRACKET_OR_WORD =
  /"[^"\\]*(?:\\.[^"\\]*)*"?|[[\]{},]|(?<![\w.+-])(NaN|-?Infinity)\b/gs;
const BYTE_ORDER_MARKS = new Map([
  ["255,254", "utf-16le"],
  ["254,255", "utf-16be"],
]);

/** @param {Uint8Array} bytes */
function decode(bytes) {
  const encoding = BYTE_ORDER_MARKS.get(bytes.subarray(0, 2).join()) ?? "utf-8";
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

/** Bounds the depth and size before a parser runs, and writes NaN and Infinity as an overflow.
 * @param {string} text @param {Limits} budget */
function prepare(text, budget) {
  let [depth, values] = [0, 0];
  return text.replace(STRING_BRACKET_OR_WORD, (token, word) => {
    if (token === "[" || token === "{") budget.bound("json_depth", ++depth);
    if (token === "[" || token === "{" || token === ",") budget.bound("json_values", ++values);
    if (token === "]" || token === "}") depth -= 1;
    return word ? "1e999" : token;
  });
}

/** @param {any} node */
function faultIn({ type, value, members }) {
  if (type === "String" && !value.isWellFormed()) {
    return ["json-malformed", "a string holds half a surrogate pair"];
  }
  if (type === "Number" && !Number.isFinite(value)) {
    return ["json-number-not-finite", "a number is not finite"];
  }
  if (type === "Object" && !distinct(members.map((/** @type {any} */ m) => m.name.value))) {
    return ["json-key-repeated", "this object has a key twice"];
  }
  return [];
}

/** A document's value, and the faults in it.
 * @param {Uint8Array} bytes @param {string} name @param {Limits} budget
 * @returns {{value: any, faults: Fault[]}} */
export function readJson(bytes, name, budget) {
  let text;
  let value;
  try {
    text = prepare(decode(bytes), budget);
    value = JSON.parse(text);
  } catch (error) {
    if (error instanceof Fault) throw error;
    const { message } = /** @type {Error} */ (error);
    return { value, faults: [new Fault("json-malformed", `${name} is not JSON: ${message}`)] };
  }
  /** @type {Map<string, Fault>} */
  const faults = new Map();
  traverse(parse(text), {
    enter(/** @type {any} */ node) {
      const [code, problem] = faultIn(node);
      if (!code || faults.has(code)) return;
      faults.set(code, new Fault(code, `${name}, line ${node.loc.start.line}: ${problem}.`));
    },
  });
  return { value, faults: [...faults.values()] };
}
