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

function checkNode(node, name) {
  const fail = (code, problem) => {
    throw new Fault(code, `${name}, line ${node.loc.start.line}: ${problem}`);
  };
  if (node.type === "String") {
    if (!node.value.isWellFormed()) fail("json-malformed", "half a surrogate pair.");
    bound("string_bytes", Buffer.byteLength(node.value));
  } else if (node.type === "Number" && !Number.isFinite(node.value)) {
    fail("json-number-not-finite", "a number is not finite.");
  } else if (node.type === "Object" && !distinct(node.members.map((m) => m.name.value))) {
    fail("json-key-repeated", "this object has a key twice.");
  }
}

export function readJson(bytes, name) {
  bound("json_bytes", bytes.length);
  let text, value;
  try {
    text = prepare(decode(bytes));
    value = JSON.parse(text);
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault("json-malformed", `${name} is not JSON: ${error.message}`);
  }
  traverse(parse(text), { enter: (node) => checkNode(node, name) });
  return value;
}
