// PKT-1 to PKT-7 and PKT-14: a folder, a zip or a lone file becomes a map from path to bytes.
import { DISCLOSURE, FOLDERS, MANIFEST } from "./paths.js";

const LITTER = /(^|\/)(\._|(\.DS_Store|__MACOSX|Thumbs\.db|desktop\.ini)(\/|$))/;
const LIKE_A_TENSOR = /^((?!__MACOSX\/)[^/]+\/)?tensors\/.*\.parquet$/s;

/** @param {string} path */
const isIgnored = (path) => LITTER.test(path) && !LIKE_A_TENSOR.test(path);
/** @param {string} path */
export const isEvidence = (path) => /^(tensors|sealed)\//.test(path);
/** @param {string} path */
export const isStatement = (path) => /^statements\/.*\.dsse\.json$/s.test(path);
/** @param {string} path */
const isPart = (path) =>
  path === DISCLOSURE || path === MANIFEST || isEvidence(path) || isStatement(path);
/** @param {Uint8Array} bytes */
const ascii = (bytes) => String.fromCharCode(...bytes);

/** @param {Unread[]} files @param {string[]} unsafe @param {Packet} packet */
function folderEntries(files, unsafe, { findings }) {
  const isMisplaced = (/** @type {string} */ path) =>
    FOLDERS.includes(path) || [DISCLOSURE, MANIFEST].some((name) => path.startsWith(`${name}/`));
  for (const path of [...unsafe, ...files.map((file) => file.path).filter(isMisplaced)]) {
    if (isIgnored(path)) continue;
    if ([DISCLOSURE, MANIFEST, ...FOLDERS].includes(path.split("/")[0])) {
      findings.add("entry-unsafe", `${path} is not a plain file or folder within the packet.`);
    } else {
      findings.add("file-ignored", `${path} is no part of the packet.`);
    }
  }
  return files.filter(({ path }) => !isIgnored(path));
}

/** @param {Unread} file @param {Packet} packet @returns {Promise<Unread[]>} */
async function fileEntries(file, packet) {
  packet.budget.bound("file_bytes", file.size);
  const bytes = await file.read();
  if (ascii(bytes.subarray(0, 2)) !== "PK" && !/\.zip$/i.test(file.path)) {
    return [{ path: DISCLOSURE, size: bytes.length, read: async () => bytes }];
  }
  const { zipEntries } = await import("./zip.js");
  const entries = await zipEntries(bytes, isIgnored, packet);
  const wrapper = `${entries[0]?.path.split("/")[0]}/`;
  const wrapped =
    entries.every(({ path }) => path.startsWith(wrapper)) &&
    entries.some(({ path }) => path === wrapper + DISCLOSURE);
  return wrapped ? entries.map((e) => ({ ...e, path: e.path.slice(wrapper.length) })) : entries;
}

/** Fills `files`. Each is read once, so the bytes that are hashed are the bytes that are parsed.
 * @param {Source} source @param {Packet} packet */
export async function readContainer(source, packet) {
  const { files, findings, budget } = packet;
  const entries =
    "file" in source
      ? await fileEntries(source.file, packet)
      : folderEntries(source.folder, source.unsafe, packet);
  if (findings.stops) return;
  const parts = entries.filter(({ path }) => isPart(path));
  budget.bound("files", parts.length);
  for (const { path, size } of parts) {
    budget.bound("file_bytes", size);
    budget.spend("unpacked_bytes", size);
    if (!isEvidence(path)) budget.spend("json_bytes", size);
  }
  for (const { path, read } of parts) {
    const bytes = await read();
    if (!LITTER.test(path) || ascii(bytes.subarray(-4)) === "PAR1") files.set(path, bytes);
  }
  const strays = entries
    .filter(({ path }) => !isPart(path) && !LITTER.test(path))
    .map(({ path }) => (path.startsWith("statements/") ? path : path.split("/")[0]));
  for (const path of new Set(strays)) {
    findings.add("file-ignored", `${path} is no part of the packet.`);
  }
}

/** PKT-1.
 * @param {Packet} packet */
export function checkPresent({ files, findings }) {
  findings.expect(files.has(DISCLOSURE), "disclosure-absent", `There is no ${DISCLOSURE}.`);
}

/** PKT-14. Its severity depends on the version, so it waits for the disclosure.
 * @param {Packet} packet */
export function checkZipSizes({ wrongSizes, findings }) {
  for (const path of wrongSizes) {
    findings.add("zip-size-mismatch", `The data of ${path} does not end at its compressed size.`);
  }
}

/** PKT-6.
 * @param {Format.Tensor[]} tensors @param {Packet} packet */
export function checkListed(tensors, { files, findings }) {
  const listed = new Set(tensors.flatMap(({ path, sealed }) => [path, sealed?.path]));
  for (const path of [...files.keys()].filter(isEvidence)) {
    findings.expect(listed.has(path), "file-unlisted", `${path} is not listed in /tensors.`);
  }
}
