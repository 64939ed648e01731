// Paths on disk become the sources that `examine` reads.
import { lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, join, sep } from "node:path";
import { FOLDERS } from "../packet/paths.js";

/** @type {(path: string, place: string) => Unread} */
const unread = (path, place) => ({ path, size: statSync(place).size, read: () => readFile(place) });

/** The regular file that a path leads to, or null.
 * @param {string} path */
function resolveFile(path) {
  try {
    return statSync(path).isFile() ? realpathSync(path) : null;
  } catch (error) {
    const { code = "" } = /** @type {NodeJS.ErrnoException} */ (error);
    if (["ENOENT", "ELOOP", "ENOTDIR"].includes(code)) return null;
    throw error;
  }
}

/** @param {string} place @returns {Source} */
function folderSource(place) {
  const top = realpathSync(place);
  const [folder, unsafe] = [/** @type {Unread[]} */ ([]), /** @type {string[]} */ ([])];
  const paths = readdirSync(top);
  for (const path of paths) {
    const full = join(top, path);
    if (FOLDERS.includes(path.split("/")[0]) && lstatSync(full).isDirectory()) {
      for (const name of readdirSync(full)) paths.push(`${path}/${name}`);
      continue;
    }
    const file = resolveFile(full);
    if (file?.startsWith(top + sep)) folder.push(unread(path, file));
    else unsafe.push(path);
  }
  return { folder, unsafe };
}

/** @param {string} place @returns {Source} */
export function sourceAt(place) {
  const status = statSync(place);
  if (status.isDirectory()) return folderSource(place);
  if (status.isFile()) return { file: unread(basename(place), place) };
  throw new Error(`${place} is neither a file nor a folder.`);
}

/** @param {string} folder */
export const filesIn = (folder) =>
  readdirSync(folder)
    .filter((name) => resolveFile(join(folder, name)))
    .map((name) => unread(name, join(folder, name)));
