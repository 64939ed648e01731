// PKT-8 to PKT-10: JSON that two readers cannot read in two ways.
import { parse, traverse } from "@humanwhocodes/momoa";
import { distinct } from "./common.js";
import { bound, Fault } from "./findings.js";

const STRING_BRACKET_OR_WORD = /"[^"\\]*(?:\\.[^"\\]*)*"?|[[\]{}]|(?<![\w.+-])(NaN|-?Infinity)\b/gs;

function decode(bytes) {
  const marks = { fffe: "utf-16le", feff: "utf-16be" };
  const encoding = marks[bytes.toString("hex", 0, 2)] ?? "utf-8";
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

/** Bounds the depth before a parser recurses, and writes NaN and Infinity as an overflow. */
function prepare(text) {
  let depth = 0;
  return text.replace(STRING_BRACKET_OR_WORD, (token, word) => {
    if (token === "[" || token === "{") bound("json_depth", ++depth);
    if (token === "]" || token === "}") depth -= 1;
    return word ? "1e999" : token;
  });
}

function faultIn({ type, value, members }) {
  if (type === "String" && !value.isWellFormed()) {
    return ["json-malformed", "a string holds half a surrogate pair"];
  }
  if (type === "Number" && !Number.isFinite(value)) {
    return ["json-number-not-finite", "a number is not finite"];
  }
  if (type === "Object" && !distinct(members.map(({ name }) => name.value))) {
    return ["json-key-repeated", "this object has a key twice"];
  }
}

/** The document's value. `onFault(code, message)` is told of each fault in it. */
export function readJson(bytes, name, onFault) {
  bound("json_bytes", bytes.length);
  let text, value;
  try {
    text = prepare(decode(bytes));
    value = JSON.parse(text);
  } catch (error) {
    if (error instanceof Fault) throw error;
    return onFault("json-malformed", `${name} is not JSON: ${error.message}`);
  }
  traverse(parse(text), {
    enter(node) {
      const [code, problem] = faultIn(node) ?? [];
      if (code) onFault(code, `${name}, line ${node.loc.start.line}: ${problem}.`);
    },
  });
  return value;
}
