// The pages of a Parquet file, checked before they are decoded.
// hyparquet allocates what a page's header or a run's length says, so both are bounded here.
import { Decompress } from "fzstd";
import { parquetHeader } from "hyparquet/src/column.js";
import { decompressPage } from "hyparquet/src/datapage.js";
import { readVarInt } from "hyparquet/src/thrift.js";
import { must } from "../common.js";
import { inflate } from "../packet/inflate.js";

/** @typedef {import("hyparquet").Compressors} Compressors */
/** @typedef {ReturnType<typeof parquetHeader>} Header */

/** Writers pad the last bit-packed run, DuckDB to this many values. */
const MOST_PADDING = 256;

/** @param {Uint8Array} bytes */
const readerOf = (bytes) => ({
  view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
  offset: 0,
});

/** @type {Compressors} */
const BOUNDED = {
  GZIP(page, size) {
    const { bytes, exact } = inflate(page, size, "gzip");
    if (!exact) throw new Error("a gzip page is damaged.");
    return bytes;
  },
  ZSTD(page, size) {
    const bytes = new Uint8Array(size);
    let filled = 0;
    new Decompress((block) => {
      bytes.set(block, filled);
      filled += block.length;
    }).push(page, true);
    return bytes.subarray(0, filled);
  },
};

/** @param {import("hyparquet").FileMetaData} metadata @returns {Promise<Compressors>} */
export async function compressorsFor({ row_groups: groups }) {
  const codecs = groups.flatMap(({ columns }) => columns.map((chunk) => chunk.meta_data?.codec));
  if (!codecs.some((codec) => /BROTLI|LZ4/.test(codec ?? ""))) return BOUNDED;
  const { BROTLI, LZ4, LZ4_RAW } = (await import("hyparquet-compressors")).compressors;
  /** The library fails on the empty block that a column of nulls has as its dictionary.
   * @type {NonNullable<Compressors["LZ4_RAW"]>} */
  const lz4Raw = (page, size) => (size ? must(LZ4_RAW)(page, size) : new Uint8Array());
  return { BROTLI, LZ4, LZ4_RAW: lz4Raw, ...BOUNDED };
}

/** Steps through runs of `width` bits a value, which may hold no more than `count` values.
 * @param {Uint8Array} bytes @param {number} width @param {number} count */
function checkRuns(bytes, width, count) {
  const reader = readerOf(bytes);
  let left = count;
  while (left > 0 && reader.offset < bytes.length) {
    const header = readVarInt(reader) >>> 0;
    const [length, isPacked] = [header >>> 1, header & 1];
    left -= isPacked ? 8 * length : length;
    reader.offset += isPacked ? length * width : Math.ceil(width / 8);
  }
  if (left < -MOST_PADDING) throw new Error("a page holds more values than it lists.");
}

/** Checks the runs of a data page's null flags and of its dictionary indexes.
 * @param {Uint8Array} packed @param {Header} header @param {boolean} isNullable
 * @param {(bytes: Uint8Array, size: number) => Uint8Array} unpack */
function checkDataPage(packed, header, isNullable, unpack) {
  const { data_page_header: first, data_page_header_v2: second } = header;
  const { num_values: count, encoding } = (header.type === "DATA_PAGE" ? first : second) ?? {};
  if (count === undefined || !(count >= 0)) throw new Error("a page has no count of its values.");
  const hasIndexes = /RLE|DICTIONARY/.test(encoding ?? "");
  let levels = packed.subarray(0, 0);
  let values = levels;
  if (header.type === "DATA_PAGE_V2" && second) {
    const start = second.repetition_levels_byte_length;
    const end = start + second.definition_levels_byte_length;
    if (!(start >= 0 && end >= start)) throw new Error("a page is damaged.");
    [levels, values] = [packed.subarray(start, end), packed.subarray(end)];
    const size = header.uncompressed_page_size - end;
    if (hasIndexes && second.is_compressed && size) values = unpack(values, size);
  } else if (isNullable || hasIndexes) {
    const page = unpack(packed, header.uncompressed_page_size);
    const end = isNullable ? 4 + readerOf(page).view.getUint32(0, true) : 0;
    [levels, values] = [page.subarray(4, end), page.subarray(end)];
  }
  checkRuns(levels, 1, count);
  if (hasIndexes) checkRuns(values.subarray(1), values[0], count);
  return count;
}

/** How many values a column chunk holds.
 * @param {Uint8Array} bytes @param {import("hyparquet").ColumnMetaData} chunk
 * @param {boolean} isNullable @param {Compressors} compressors @param {Limits} budget */
function countValues(bytes, chunk, isNullable, compressors, budget) {
  const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  const pages = bytes.subarray(start, start + Number(chunk.total_compressed_size));
  /** @type {(page: Uint8Array, size: number) => Uint8Array} */
  const unpack = (page, size) => decompressPage(page, size, chunk.codec, compressors);
  const reader = readerOf(pages);
  let values = 0;
  while (reader.offset < pages.length) {
    const header = parquetHeader(reader);
    const { compressed_page_size: packed, uncompressed_page_size: unpacked } = header;
    const words = header.dictionary_page_header?.num_values ?? 0;
    if (!(packed >= 0 && words <= unpacked)) throw new Error("a page is damaged.");
    budget.spend("pages", 1);
    budget.bound("page_bytes", unpacked);
    budget.spend("loaded_bytes", unpacked);
    const page = pages.subarray(reader.offset, reader.offset + packed);
    if (page.length < packed) throw new Error("a page runs past its column.");
    if (header.type !== "DICTIONARY_PAGE") {
      values += checkDataPage(page, header, isNullable, unpack);
    }
    reader.offset += packed;
  }
  return values;
}

/** @param {Uint8Array} bytes @param {import("hyparquet").FileMetaData} metadata
 * @param {Compressors} compressors @param {Limits} budget */
export function checkPages(bytes, metadata, compressors, budget) {
  for (const group of metadata.row_groups.filter(({ num_rows }) => num_rows)) {
    for (const [index, { meta_data: chunk }] of group.columns.entries()) {
      // hyparquet finds a chunk by its path, and other readers by its place.
      const { name, type, repetition_type: repetition } = metadata.schema[index + 1];
      if (chunk?.path_in_schema.join(".") !== name || chunk.type !== type) {
        throw new Error("its column chunks do not follow its schema.");
      }
      const values = countValues(bytes, chunk, repetition !== "REQUIRED", compressors, budget);
      if (values !== Number(group.num_rows) || chunk.num_values !== group.num_rows) {
        throw new Error("its pages do not hold the rows that its footer lists.");
      }
    }
  }
}
