// PKT-3 to PKT-5: the entries of a zip.
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { crc32 } from "node:zlib";
import yauzl from "yauzl";
import { fold } from "./common.js";
import { bound, Fault } from "./findings.js";

const [STORED, DEFLATED] = [0, 8];
const [FILE_TYPE, REGULAR_FILE, FOLDER] = [0o170000, 0o100000, 0o040000];

function damaged(error) {
  throw new Fault("zip-damaged", `The zip cannot be read: ${error.message}`);
}

function staysInside(path) {
  const steps = path.replace(/\/$/, "").split("/");
  return !/^[a-z]:/i.test(path) && !steps.some((step) => ["", ".", ".."].includes(step));
}

function isPlain(entry) {
  const type = (entry.externalFileAttributes >>> 16) & FILE_TYPE;
  return (
    [0, REGULAR_FILE, FOLDER].includes(type) &&
    !entry.isEncrypted() &&
    [STORED, DEFLATED].includes(entry.compressionMethod)
  );
}

async function inflate(zip, entry) {
  const header = await promisify(zip.readLocalFileHeader).call(zip, entry);
  if (!header.fileName.equals(entry.fileName)) throw new Error("an entry has two names.");
  // yauzl ends the stream with an error once it passes the listed size.
  const bytes = await buffer(await promisify(zip.openReadStream).call(zip, entry));
  if (crc32(bytes) !== entry.crc32) throw new Error("an entry fails its CRC-32.");
  return bytes;
}

async function centralDirectory(bytes) {
  // Names are decoded below, since yauzl would call an unsafe one damage.
  const zip = await promisify(yauzl.fromBuffer)(bytes, { decodeStrings: false });
  const listed = [];
  zip.on("entry", (entry) => listed.push(entry));
  await once(zip, "end");
  return { zip, listed };
}

export async function zipEntries(bytes, isIgnored, report) {
  const { zip, listed } = await centralDirectory(bytes).catch(damaged);
  const entries = [];
  const seen = new Set();
  for (const entry of listed) {
    const name = yauzl.getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileName, [], false);
    const path = name.replace(/^\.\//, "");
    if (name === "./") continue;
    report.expect(staysInside(path), "entry-unsafe", `The entry ${path} has an unsafe path.`);
    report.expect(isPlain(entry), "entry-unsafe", `The entry ${path} is not a plain file.`);
    if (name.endsWith("/") || isIgnored(path)) continue;
    bound("files", entries.length + 1);
    report.expect(!seen.has(fold(path)), "entry-repeated", `${path} is in the zip twice.`);
    seen.add(fold(path));
    const read = () => inflate(zip, entry).catch(damaged);
    entries.push({ path, size: entry.uncompressedSize, read });
  }
  return entries;
}
