// PKT-11 and PKT-12: the version, then the schema, then the absent keys.
import { published, schemaCheck } from "#platform";
import { cached, LATEST, VERSIONS } from "../common.js";
import { Fault } from "../findings.js";
import { listOf } from "../text.js";

export const SINGLE_FILE = "mjgd/v1";
const parsed = new Map();

/** A file of the latest schemas.
 * @param {string} name */
export const readSchema = (name) =>
  cached(parsed, name, () => JSON.parse(published(`schema/${LATEST}/${name}`)));

/** The version by which a document is read.
 * @param {any} document @returns {string} */
export function versionOf(document) {
  const { mjgd, disclosure_id: id, schema_version: single } = document ?? {};
  const isSingle =
    mjgd === undefined &&
    typeof single === "string" &&
    (id !== undefined || single.startsWith("mjgd"));
  const named = typeof mjgd === "string" ? mjgd : VERSIONS[0];
  if (isSingle ? single === SINGLE_FILE : VERSIONS.includes(named)) {
    return isSingle ? single : named;
  }
  const known = listOf([...VERSIONS, SINGLE_FILE]);
  throw new Fault("version-unknown", `This validator knows only the formats ${known}.`);
}

/** How a document fails the schema at a path of this repository; null if it does not.
 * @param {unknown} document @param {string} path */
export function schemaProblem(document, path) {
  const meetsSchema = schemaCheck(path);
  if (meetsSchema(document)) return null;
  const [{ instancePath, message, params }] = meetsSchema.errors ?? [];
  const key = params.additionalProperty ? `: ${params.additionalProperty}` : "";
  return `${instancePath || "The document"} ${message}${key}.`;
}

/** Gives each absent key its default, or null. By the latest schema, so all versions look alike.
 * @param {unknown} document @param {string} name */
export function fillAbsentKeys(document, name) {
  const root = readSchema(name);
  /** @type {(value: any, schema: any) => void} */
  const fill = (value, schema) => {
    if (value === null || typeof value !== "object") return;
    if (schema.else && !schema.properties) return fill(value, schema.else);
    if (schema.$ref) return fill(value, root.$defs[schema.$ref.split("/").at(-1)]);
    const ofEach = schema.items ?? schema.additionalProperties;
    if (typeof ofEach === "object") for (const part of Object.values(value)) fill(part, ofEach);
    for (const [key, property] of Object.entries(schema.properties ?? {})) {
      if (!Object.hasOwn(value, key)) value[key] = structuredClone(property.default ?? null);
      fill(value[key], property);
    }
  };
  fill(document, root);
}
