// Small helpers that several chapters need.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

/** The versions of the format that this validator knows, oldest first. */
export const VERSIONS = ["1.0", "1.1", "1.2"];
export const UNKNOWN_CODES = ["timeout", "error", "not_exposed", "not_recorded"];

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
export const distinct = (values) => new Set(values).size === values.length;
// JavaScript has no case folding. Lower, upper, then lower case folds ß and ς too.
export const fold = (text) => text.toLowerCase().toUpperCase().toLowerCase();
export const groupKey = ({ label, stratum }) => JSON.stringify([label, stratum]);
export const itemsOf = (groups) => sum(groups.map((group) => group.items));
export const sameRange = (a, b) => a.low === b.low && a.high === b.high;
export const isStatic = (tensor) => ["decisions", "patterns"].includes(tensor.kind);
export const isCounted = (tensor) => isStatic(tensor) && !tensor.summarised;

/** A guard's unknown cells as listed. Its id may be `constructor`, which every object has. */
export function listedUnknowns({ missingness }, id) {
  return Object.hasOwn(missingness.static, id) ? missingness.static[id] : {};
}

export function readSchema(name, version = VERSIONS.at(-1)) {
  const file = new URL(`../../schema/${version}/${name}`, import.meta.url);
  return JSON.parse(readFileSync(file, "utf8"));
}
