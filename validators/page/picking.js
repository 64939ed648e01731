// Sorts what the reader drops or picks into a packet, keys and controlled tensors.
import { groupBy } from "../src/common.js";
import { DISCLOSURE, FOLDERS, MANIFEST } from "../src/packet/paths.js";

/** @typedef {{path: string, file: File}} Picked */
/** @typedef {FileSystemFileHandle | FileSystemDirectoryHandle} Handle */
/** @typedef {{name: string, text: string, role: string}} Key */
/** `isLoose` says that it came as single files, so that others of its folder may be missing.
 * @typedef {{name: string, files: Picked[], isFolder: boolean, isLoose: boolean}} PickedPacket */
/** @typedef {{packet: PickedPacket | null, keys: Key[], controlled: Picked[] | null}} Given */

const MOST_KEY_BYTES = 65_536;
const MOST_FILES = 50_000;
/** Where a packet keeps a file that was picked without its folder. */
const HOMES = { ".parquet": "tensors", ".age": "sealed", ".dsse.json": "statements" };

/** @returns {Given} */
export const nothingGiven = () => ({ packet: null, keys: [], controlled: null });

/** @param {FileSystemEntry} entry @returns {AsyncGenerator<Picked>} */
async function* filesOfEntry(entry) {
  if (entry.isFile) {
    const source = /** @type {FileSystemFileEntry} */ (entry);
    const file = await new Promise((resolve, reject) => source.file(resolve, reject));
    yield { path: entry.fullPath.slice(1), file };
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @returns {Promise<FileSystemEntry[]>} */
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) {
    for (const child of batch) yield* filesOfEntry(child);
  }
}

/** @param {Handle} handle @returns {AsyncGenerator<Picked>} */
async function* filesOfHandle(handle, path = handle.name) {
  if (handle.kind === "file") {
    yield { path, file: await handle.getFile() };
    return;
  }
  for await (const child of handle.values()) yield* filesOfHandle(child, `${path}/${child.name}`);
}

/** @param {AsyncGenerator<Picked>[]} walks */
async function collect(walks) {
  /** @type {Picked[]} */
  const found = [];
  for (const walk of walks) {
    for await (const item of walk) {
      if (found.push(item) > MOST_FILES) {
        throw new Error("This folder has too many files to be a packet.");
      }
    }
  }
  if (!found.length) throw new Error("This folder is empty.");
  return found;
}

/** @param {Iterable<File>} files @returns {Picked[]} */
export const picked = (files) =>
  [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/** The files of a drop, with those in its folders.
 * @param {DataTransfer} transfer */
export async function dropped(transfer) {
  /** @type {(DataTransferItem & {getAsFileSystemHandle?: () => Promise<Handle | null>})[]} */
  const items = [...transfer.items];
  const entries = items.flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return picked(transfer.files);
  // Under file://, Chromium reads handles and no entries. Both must be asked for during the drop.
  const asked = Promise.all(items.map((item) => item.getAsFileSystemHandle?.())).catch(() => []);
  try {
    return await collect(entries.map(filesOfEntry));
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    const handles = (await asked).flatMap((handle) => handle ?? []);
    if (handles.length === entries.length) return collect(handles.map((h) => filesOfHandle(h)));
    throw new Error('This browser cannot read the dropped folder. Use "Choose a folder".');
  }
}

/** A file that is meant as a key, even one that cannot be used: that must stop the check.
 * Nothing inside a folder is a key, since trust never comes from the packet.
 * @param {Picked} item @returns {Promise<Key | null>} */
async function keyIn({ path: name, file }) {
  if (name.includes("/") || file.size > MOST_KEY_BYTES) return null;
  const text = await file.text();
  if (/^(PK|PAR1|\s*[{[])/.test(text)) return null;
  if (/^AGE-SECRET-KEY-/m.test(text)) return { name, text, role: "identity" };
  const isKey = /^-----BEGIN /m.test(text) || /\.(pub|pem|key)$/i.test(name);
  return isKey ? { name, text, role: "publisher" } : null;
}

/** @param {Picked} item */
function atHome({ path, file }) {
  const home = Object.entries(HOMES).find(([ending]) => path.endsWith(ending))?.[1];
  return {
    path: home && path !== MANIFEST && !path.includes("/") ? `${home}/${path}` : path,
    file,
  };
}

/** @param {Picked} item */
const withinFolder = ({ path, file }) => ({ path: path.slice(path.indexOf("/") + 1), file });

/** The packets and the controlled tensors among some files.
 * @param {Picked[]} items @param {boolean} hasPacket */
function sort(items, hasPacket) {
  const tops = groupBy(items, ({ path }) => path.split("/")[0]);
  const isInPieces = [MANIFEST, ...FOLDERS].some((name) => tops.has(name));
  if (
    tops.has(DISCLOSURE) &&
    (isInPieces || items.some((item) => atHome(item).path !== item.path))
  ) {
    const packet = {
      name: `${items.length} files`,
      files: items.map(atHome),
      isFolder: true,
      isLoose: true,
    };
    return { packets: [packet], controlled: [] };
  }
  const found = [...tops].map(([name, files]) => {
    const isFolder = files[0].path.includes("/");
    return { name, files: files.map(withinFolder), isFolder, isLoose: name === DISCLOSURE };
  });
  /** @param {PickedPacket} candidate */
  const isRows = ({ files, isFolder }) =>
    isFolder
      ? (hasPacket || found.length > 1) &&
        files.every(({ path }) => !path.includes("/") && path !== DISCLOSURE && path !== MANIFEST)
      : files[0].path.endsWith(".parquet");
  return {
    packets: found.filter((candidate) => !isRows(candidate)),
    controlled: found.filter(isRows).flatMap(({ files }) => files),
  };
}

/** What is given once these files are added. A second packet replaces the first and all that came
 * with it, so that no key is used for a packet that it was not given for.
 * @param {Given} before @param {Picked[]} items @returns {Promise<Given>} */
export async function withAdded(before, items) {
  const found = await Promise.all(items.map(keyIn));
  const keys = found.filter((key) => key !== null);
  const others = items.filter((_, at) => !found[at]);
  const { packets, controlled } = sort(others, before.packet !== null);
  if (packets.length > 1) {
    const names = packets.slice(0, 3).map(({ name }) => name);
    throw new Error(`Give one packet at a time. These are no keys: ${names.join(", ")}.`);
  }
  const kept = packets.length && before.packet ? nothingGiven() : before;
  return {
    packet: packets[0] ?? kept.packet,
    keys: [...kept.keys.filter(({ text }) => keys.every((key) => key.text !== text)), ...keys],
    controlled: controlled.length ? [...controlled, ...(kept.controlled ?? [])] : kept.controlled,
  };
}
