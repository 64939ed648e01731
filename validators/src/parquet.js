// TEN-3 and the types of TEN-5: Parquet bytes become columns, or a fault.
import { gunzipSync } from "node:zlib";
import { parquetMetadata, parquetRead, parquetSchema } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { sum } from "./common.js";
import { bound, Fault } from "./findings.js";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function stringFromBytes(bytes) {
  if (!bytes) return bytes;
  bound("string_bytes", bytes.length);
  return utf8.decode(bytes);
}

async function orUnreadable(path, read) {
  try {
    return await read();
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault("tensor-unreadable", `${path} cannot be read as Parquet: ${error.message}`);
  }
}

/** The layout type that a column is, or NULL or FLOAT32; undefined for any other. */
function typeOf({ type, logical_type, converted_type, repetition_type, num_children }) {
  const annotation = logical_type?.type ?? converted_type;
  if (num_children || repetition_type === "REPEATED") return undefined;
  if (annotation === "NULL") return "NULL";
  if (type === "BYTE_ARRAY" && ["STRING", "UTF8"].includes(annotation)) return "STRING";
  if (["INT32", "INT64"].includes(type) && /^U?INT/.test(annotation ?? "INT")) return "INT";
  return annotation ? undefined : { FLOAT: "FLOAT32", DOUBLE: "FLOAT" }[type];
}

export function readFooter(bytes, path) {
  return orUnreadable(path, () => {
    const metadata = parquetMetadata(bytes, { geoparquet: false });
    const rows = Number(metadata.num_rows);
    if (sum(metadata.row_groups.map((group) => Number(group.num_rows))) !== rows) {
      throw new Error("its row groups do not add up to its rows.");
    }
    const { children } = parquetSchema(metadata);
    const columns = children.map(({ element }) => ({ name: element.name, type: typeOf(element) }));
    return { metadata, rows, columns };
  });
}

/** hyparquet allocates what a page's header says, so the headers are checked first. */
function checkPages(bytes, chunk, rows, spend) {
  const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  const pages = bytes.subarray(start, start + Number(chunk.total_compressed_size));
  const reader = { view: new DataView(pages.buffer, pages.byteOffset, pages.length), offset: 0 };
  let values = 0;
  while (reader.offset < pages.length) {
    const header = parquetHeader(reader);
    const { compressed_page_size: packed, uncompressed_page_size: unpacked } = header;
    const count = (header.data_page_header ?? header.data_page_header_v2)?.num_values ?? 0;
    const words = header.dictionary_page_header?.num_values ?? 0;
    if (!(packed >= 0 && count >= 0 && words <= unpacked)) throw new Error("a page is damaged.");
    spend(unpacked);
    values += count;
    reader.offset += packed;
  }
  if (reader.offset > pages.length) throw new Error("a page runs past its column.");
  if (values !== rows || Number(chunk.num_values) !== rows)
    throw new Error("its pages do not hold the rows that its footer lists.");
}

async function compressorsFor(codecs) {
  const builtIn = codecs.every((codec) => ["UNCOMPRESSED", "SNAPPY", "GZIP"].includes(codec));
  const { compressors } = builtIn ? {} : await import("hyparquet-compressors");
  // Node's own gzip checks the stream's CRC and bounds its output.
  const GZIP = (page, size) => new Uint8Array(gunzipSync(page, { maxOutputLength: size || 1 }));
  return { ...compressors, GZIP };
}

/** A map from each column's name to its cells. */
export function readColumns(bytes, { metadata, rows, columns }, path) {
  return orUnreadable(path, async () => {
    const codecs = new Set();
    let unpacked = 0;
    const spend = (size) => bound("unpacked_bytes", (unpacked += size));
    for (const group of metadata.row_groups.filter(({ num_rows }) => num_rows)) {
      for (const [index, { meta_data: chunk }] of group.columns.entries()) {
        // hyparquet finds a chunk by its path, and other readers by its place.
        const { name, type } = metadata.schema[index + 1];
        if (chunk.path_in_schema.join(".") !== name || chunk.type !== type) {
          throw new Error("its column chunks do not follow its schema.");
        }
        checkPages(bytes, chunk, Number(group.num_rows), spend);
        codecs.add(chunk.codec);
      }
    }
    const compressors = await compressorsFor([...codecs]);
    const cells = new Map(columns.map(({ name }) => [name, new Array(rows)]));
    const chunks = [];
    await parquetRead({
      file: new Uint8Array(bytes).buffer,
      metadata,
      compressors,
      parsers: { stringFromBytes },
      onChunk: (chunk) => chunks.push(chunk),
    });
    for (const { columnName, columnData, rowStart } of chunks) {
      const column = cells.get(columnName);
      for (const [index, cell] of columnData.entries()) {
        column[rowStart + index] = typeof cell === "bigint" ? Number(cell) : cell;
      }
    }
    for (const column of cells.values()) {
      if (column.length !== rows || column.includes(undefined)) throw new Error("cells are lost.");
    }
    return cells;
  });
}
