// Writes dist/format.d.ts: the latest schemas as types, with every absent key filled in.
import { mkdirSync, writeFileSync } from "node:fs";
import { readSchema } from "../src/packet/schema.js";

/** @param {any} schema @returns {string} */
function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if (schema.properties) {
    const keys = Object.entries(schema.properties).map(([key, of]) => `"${key}": ${typeOf(of)};`);
    return `{ ${keys.join(" ")} }`;
  }
  if (schema.else) return `(${typeOf(schema.else)} | null)`;
  if (schema.enum) return `(${schema.enum.map(JSON.stringify).join(" | ")})`;
  if (schema.type === "array") return `${typeOf(schema.items)}[]`;
  if (schema.type === "object") return `Record<string, ${typeOf(schema.additionalProperties)}>`;
  return schema.type === "integer" ? "number" : (schema.type ?? "unknown");
}

const roots = {
  Disclosure: readSchema("disclosure.schema.json"),
  FrozenProtocol: readSchema("protocol.schema.json"),
};
const parts = { ...roots, ...roots.FrozenProtocol.$defs, ...roots.Disclosure.$defs };
const lines = Object.entries(parts).map(
  ([name, schema]) => `  interface ${name} ${typeOf(schema)}\n`,
);
const folder = new URL("../dist/", import.meta.url);
mkdirSync(folder, { recursive: true });
writeFileSync(new URL("format.d.ts", folder), `declare namespace Format {\n${lines.join("")}}\n`);
