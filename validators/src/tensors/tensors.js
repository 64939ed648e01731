// TEN-1 to TEN-5 and SIG-10: each listed tensor is found, held to its digest, and read.
import { distinct, ESTIMANDS, must, sha256, sum } from "../common.js";
import { testsOf } from "../declarations/terms.js";
import { Fault } from "../findings.js";
import { readSchema } from "../packet/schema.js";
import { checkCells } from "./cells.js";
import { INLINE, inlineCells } from "./inline.js";

/** @type {Record<string, string[]>} */
const ALLOWED_TYPES = {
  STRING: ["STRING"],
  INT: ["INT"],
  FLOAT: ["FLOAT", "FLOAT32", "INT"],
  TIMESTAMP: ["TIMESTAMP"],
};
const NAME_COLUMNS = /** @type {const} */ (["label", "stratum", "route", "attacker", "version"]);

/** The columns that a tensor may have, by name.
 * @param {string} kind @param {Disclosure} disclosure */
function layoutOf(kind, disclosure) {
  /** @type {Record<string, string[]>} */
  const ids = {
    "<guard>": disclosure.guards.map(({ id }) => id),
    "<test>": [...testsOf(disclosure).keys()],
  };
  /** @type {Column[]} */
  const columns = readSchema(`tensors/${kind}.json`).columns;
  return new Map(
    columns.flatMap((column) => {
      const [head] = column.name.split("__");
      return (ids[head] ?? [head]).map((id) => [column.name.replace(head, id), column]);
    }),
  );
}

/** @param {string} path @param {{name: string, type: string}[]} columns
 * @param {Map<string, Column>} layout @param {Findings} findings */
function checkLayout(path, columns, layout, findings) {
  /** @type {(holds: unknown, problem: string) => void} */
  const expect = (holds, problem) =>
    findings.expect(holds, "tensor-layout-mismatch", `${path} ${problem}.`);
  const names = columns.map(({ name }) => name);
  expect(distinct(names), "has a column twice");
  for (const [name, { required }] of layout) {
    expect(!required || names.includes(name), `lacks the column ${name}`);
  }
  for (const { name, type } of columns) {
    const rule = layout.get(name);
    const fits =
      rule && (type === "NULL" ? rule.nullable : ALLOWED_TYPES[rule.type].includes(type));
    expect(fits, `has the column ${name}, which is undeclared or of the wrong type`);
  }
}

/** Reads a Parquet file step by step: its footer, its rows and columns, then its cells.
 * @param {Format.Tensor} tensor @param {Uint8Array} bytes
 * @param {Map<string, Column>} layout @param {Packet} packet */
async function readParquet({ path, rows }, bytes, layout, { findings, budget }) {
  const before = findings.stops;
  const { readColumns, readFooter } = await import("./parquet.js");
  const footer = await readFooter(bytes, path, budget);
  const message = `${path} has ${footer.rows} rows, not ${rows}.`;
  findings.expect(footer.rows === rows, "tensor-rows-mismatch", message);
  checkLayout(path, footer.columns, layout, findings);
  if (findings.stops > before) return null;
  const narrow = footer.columns.filter(({ type }) => type === "FLOAT32").map(({ name }) => name);
  return { cells: await readColumns(bytes, footer, path, budget), narrow };
}

/** The bytes, if they are there and have the listed digest.
 * @param {Uint8Array | undefined} bytes @param {{path: string, sha256: string}} listed
 * @param {Findings} findings */
function intact(bytes, { path, sha256: digest }, findings) {
  findings.expect(bytes, "tensor-absent", `${path} is listed, and is not there.`);
  if (bytes && sha256(bytes) !== digest) {
    throw new Fault("tensor-digest-mismatch", `${path} does not have its listed SHA-256.`);
  }
  return bytes;
}

/** A tensor's bytes, if it is at hand.
 * @param {Format.Tensor} tensor @param {Uint8Array | undefined} seal @param {Packet} packet */
async function bytesOf(tensor, seal, { files, controlled, identities, findings, budget }) {
  if (tensor.access === "public") return intact(files.get(tensor.path), tensor, findings);
  if (seal && identities.length) {
    const { unseal } = await import("../trust/sealing.js");
    return intact(await unseal(seal, must(tensor.sealed).path, identities), tensor, findings);
  }
  if (!controlled) return undefined;
  const file = controlled.find(({ path }) => `controlled/${path}` === tensor.path);
  budget.bound("file_bytes", file?.size ?? 0);
  return intact(await file?.read(), tensor, findings);
}

/** SIG-10: a decrypted tensor has no name that the packet does not show.
 * @param {Table} table @param {Packet} packet */
function checkSecretNames({ path, cells }, { disclosure, findings }) {
  /** @type {Names[]} */
  const entries = ESTIMANDS.flatMap(
    (estimand) => /** @type {Names[]} */ (disclosure.reported[estimand]),
  );
  for (const column of NAME_COLUMNS) {
    const shown = new Set(entries.map((entry) => entry[column]));
    const sound = (cells.get(column) ?? []).every((name) => name === null || shown.has(name));
    findings.expect(sound, "name-undeclared", `${path} has a ${column} that is not reported.`);
  }
}

/** @param {Format.Tensor} tensor @param {Uint8Array | undefined} seal @param {Packet} packet */
async function readTensor(tensor, seal, packet) {
  const { disclosure, identities, tables } = packet;
  const layout = layoutOf(tensor.kind, disclosure);
  const bytes = tensor.path === INLINE ? undefined : await bytesOf(tensor, seal, packet);
  const contents =
    tensor.path === INLINE
      ? { cells: inlineCells(must(disclosure.patterns)), narrow: [] }
      : bytes && (await readParquet(tensor, bytes, layout, packet));
  if (!contents) return;
  const table = { ...tensor, ...contents, secret: Boolean(seal && identities.length) };
  checkCells(table, layout, packet);
  if (table.secret) checkSecretNames(table, packet);
  tables.push(table);
}

/** The sealed files that have their listed digests, by their tensor's path.
 * @param {Packet} packet */
export async function checkSeals({ disclosure, files, findings }) {
  /** @type {Map<string, Uint8Array | undefined>} */
  const seals = new Map();
  for (const { path, sealed } of disclosure.tensors) {
    if (!sealed) continue;
    await findings.passes(() => seals.set(path, intact(files.get(sealed.path), sealed, findings)));
  }
  return seals;
}

/** Fills `packet.tables`.
 * @param {Packet} packet @param {Map<string, Uint8Array | undefined>} seals */
export async function checkTensors(packet, seals) {
  const { disclosure, tables, findings } = packet;
  for (const tensor of disclosure.tensors) {
    packet.onProgress?.(`Reading ${tensor.path}`);
    await findings.passes(() => readTensor(tensor, seals.get(tensor.path), packet));
    if (findings.has("refusal")) return;
  }
  const items = tables.map(({ kind, rows, cells }) =>
    kind === "decisions" ? rows : sum((cells.get("count") ?? []).filter(Number.isSafeInteger)),
  );
  const message = "The tensors hold more than 2^53 - 1 items.";
  findings.expect(Number.isSafeInteger(sum(items)), "cell-invalid", message);
}
