// PKT-3 to PKT-5 and PKT-14: the entries of a zip.
// zip.js reads the central directory. The spec says which fields count, so the rest is read here.
import * as zip from "@zip.js/zip.js/lib/zip-core-custom.js";
import crc32 from "crc-32";
import { Fault } from "../findings.js";
import { LARGE_ZIP_BYTES } from "../limits.js";
import { fold } from "../text.js";
import { inflate } from "./inflate.js";

const [STORED, DEFLATED] = [0, 8];
const [FILE_TYPE, REGULAR_FILE, FOLDER] = [0o170000, 0o100000, 0o040000];
const ENCRYPTION_FLAGS = 0x41;
const [LOCAL_HEADER, LOCAL_HEADER_BYTES, DIRECTORY_ENTRY_BYTES] = [0x04034b50, 30, 46];
/** What zip.js would repair or pass over, and another reader might not. */
const DAMAGE = [
  zip.WARNING_APPENDED_DATA,
  zip.WARNING_PREPENDED_DATA,
  zip.WARNING_PREPENDED_CENTRAL_DIRECTORY,
  zip.WARNING_TRAILING_CENTRAL_DIRECTORY_DATA,
  zip.WARNING_MISMATCHED_CENTRAL_DIRECTORY_OFFSET,
  zip.WARNING_MISMATCHED_ZIP64_END_OF_CENTRAL_DIRECTORY,
  zip.WARNING_MISSING_ZIP64_EXTRA_FIELD,
  zip.WARNING_WRAPPED_ENTRIES_COUNT,
];

/** @param {string} problem */
const damaged = (problem) => new Fault("zip-damaged", `The zip cannot be read: ${problem}.`);

/** @param {string} path */
function staysInside(path) {
  const steps = path.replace(/\/$/, "").split("/");
  return !/^[a-z]:/i.test(path) && !steps.some((step) => ["", ".", ".."].includes(step));
}

/** @param {zip.Entry} entry */
const isPlain = (entry) =>
  [0, REGULAR_FILE, FOLDER].includes((entry.externalFileAttributes >>> 16) & FILE_TYPE) &&
  !((entry.rawBitFlag ?? 0) & ENCRYPTION_FLAGS) &&
  [STORED, DEFLATED].includes(entry.compressionMethod);

/** The entry's own name, never one from an extra field.
 * @param {zip.Entry} entry */
const nameOf = (entry) =>
  new TextDecoder("utf-8", { ignoreBOM: true }).decode(entry.rawFilename).replaceAll("\\", "/");

/** @param {Uint8Array} bytes @param {Limits} budget */
async function centralDirectory(bytes, budget) {
  const reader = new zip.ZipReader(new zip.Uint8ArrayReader(bytes), {
    filenameValidation: "tolerant",
  });
  const listed = [];
  let size = 0;
  try {
    for await (const entry of reader.getEntriesGenerator()) {
      size += DIRECTORY_ENTRY_BYTES + entry.rawFilename.length + entry.rawExtraField.length;
      budget.bound("footer_bytes", size);
      listed.push(entry);
    }
  } catch (error) {
    throw error instanceof Fault ? error : damaged(/** @type {Error} */ (error).message);
  }
  const warning = reader.warnings?.find(({ reason }) => DAMAGE.includes(reason));
  if (warning) throw damaged(`it has ${warning.reason}`);
  return listed;
}

/** The entry's compressed data.
 * @param {Uint8Array} file @param {zip.Entry} entry @param {zip.Entry[]} listed */
function dataOf(file, entry, listed) {
  const { offset, rawFilename } = entry;
  const view = new DataView(file.buffer, file.byteOffset, file.length);
  const nameStart = offset + LOCAL_HEADER_BYTES;
  if (nameStart > file.length || view.getUint32(offset, true) !== LOCAL_HEADER) {
    throw damaged(`${nameOf(entry)} has no local header`);
  }
  const nameEnd = nameStart + view.getUint16(nameStart - 4, true);
  if (String(new Uint8Array(file.subarray(nameStart, nameEnd))) !== String([...rawFilename])) {
    throw damaged(`${nameOf(entry)} has two names`);
  }
  const start = nameEnd + view.getUint16(nameStart - 2, true);
  const end = start + entry.compressedSize;
  if (listed.some((other) => other !== entry && offset <= other.offset && other.offset < end)) {
    throw damaged(`${nameOf(entry)} overlaps another entry`);
  }
  return file.subarray(start, end);
}

/** @param {Uint8Array} data @param {zip.Entry} entry @param {Packet} packet */
function unpack(data, entry, { wrongSizes }) {
  const size = entry.uncompressedSize;
  const { bytes, exact } =
    entry.compressionMethod === STORED
      ? { bytes: data.subarray(0, size), exact: entry.compressedSize === size }
      : inflate(data, size, "raw");
  if (bytes.length < size) throw damaged(`${nameOf(entry)} is shorter than its size`);
  if (crc32.buf(bytes) >>> 0 !== entry.signature) {
    throw damaged(`${nameOf(entry)} fails its CRC-32`);
  }
  if (!exact) wrongSizes.push(nameOf(entry));
  return bytes;
}

/** @param {Uint8Array} bytes @param {(path: string) => boolean} isIgnored @param {Packet} packet */
export async function zipEntries(bytes, isIgnored, packet) {
  const { findings, budget } = packet;
  const listed = await centralDirectory(bytes, budget);
  /** @type {Unread[]} */
  const entries = [];
  const seen = new Set();
  let unpacked = 0;
  for (const entry of listed) {
    const name = nameOf(entry);
    const path = name.replace(/^\.\//, "");
    if (name === "./") continue;
    findings.expect(staysInside(path), "entry-unsafe", `The entry ${path} has an unsafe path.`);
    findings.expect(isPlain(entry), "entry-unsafe", `The entry ${path} is not a plain file.`);
    if (name.endsWith("/") || isIgnored(path)) continue;
    budget.bound("files", entries.length + 1);
    unpacked += entry.uncompressedSize;
    if (unpacked > LARGE_ZIP_BYTES) budget.bound("expansion", unpacked / bytes.length);
    findings.expect(!seen.has(fold(path)), "entry-repeated", `${path} is in the zip twice.`);
    seen.add(fold(path));
    const read = async () => unpack(dataOf(bytes, entry, listed), entry, packet);
    entries.push({ path, size: entry.uncompressedSize, read });
  }
  return entries;
}
