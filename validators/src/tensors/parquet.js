// TEN-3 and the types of TEN-5: Parquet bytes become columns, or a fault.
import { parquetMetadata, parquetRead, parquetSchema } from "hyparquet";
import { sum } from "../common.js";
import { Fault } from "../findings.js";
import { checkPages, compressorsFor } from "./pages.js";

/** An estimate of the memory that a cell takes, and of what the checks keep for each row. */
const [CELL_BYTES, ROW_BYTES] = [16, 200];
const DAY_SECONDS = 86_400n;
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** A reader of timestamps in this unit, as whole days since 1970.
 * @param {bigint} perSecond */
function daysFrom(perSecond) {
  const perDay = perSecond * DAY_SECONDS;
  return (/** @type {bigint} */ time) => Number(time / perDay) - Number(time % perDay < 0n);
}

/** @template T @param {string} path @param {() => T} read */
async function orUnreadable(path, read) {
  try {
    return await read();
  } catch (error) {
    if (error instanceof Fault) throw error;
    const { message } = /** @type {Error} */ (error);
    throw new Fault("tensor-unreadable", `${path} cannot be read as Parquet: ${message}`);
  }
}

/** The layout type that a column is, or NULL or FLOAT32; OTHER for any other.
 * @param {import("hyparquet").SchemaElement} element */
function typeOf({ type, logical_type, converted_type, repetition_type, num_children }) {
  const annotation = logical_type?.type ?? converted_type ?? "";
  if (num_children || repetition_type === "REPEATED") return "OTHER";
  if (annotation === "NULL") return "NULL";
  if (type === "BYTE_ARRAY" && ["STRING", "UTF8"].includes(annotation)) return "STRING";
  if ((type === "INT32" || type === "INT64") && /^(U?INT(EGER|_\d+))?$/.test(annotation)) {
    return "INT";
  }
  if (type === "INT64" && annotation.startsWith("TIMESTAMP")) return "TIMESTAMP";
  if (annotation) return "OTHER";
  return { FLOAT: "FLOAT32", DOUBLE: "FLOAT", INT96: "TIMESTAMP" }[String(type)] ?? "OTHER";
}

/** @param {Uint8Array} bytes @param {string} path @param {Limits} budget */
export function readFooter(bytes, path, budget) {
  return orUnreadable(path, () => {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const footerSize = view.getUint32(bytes.length - 8, true);
    if (footerSize < bytes.length) budget.bound("footer_bytes", footerSize);
    const metadata = parquetMetadata(bytes, { geoparquet: false });
    const rows = Number(metadata.num_rows);
    const sizes = metadata.row_groups.map((group) => Number(group.num_rows));
    if (sum(sizes) !== rows || sizes.some((size) => size < 0)) {
      throw new Error("its row groups do not add up to its rows.");
    }
    budget.spend("row_groups", sizes.length);
    budget.spend("rows", rows);
    const { children } = parquetSchema(metadata);
    budget.bound("columns", children.length);
    const columns = children.map(({ element }) => ({ name: element.name, type: typeOf(element) }));
    return { metadata, rows, columns };
  });
}

/** A map from each column's name to its cells.
 * @param {Uint8Array} bytes @param {Awaited<ReturnType<typeof readFooter>>} footer
 * @param {string} path @param {Limits} budget */
export function readColumns(bytes, { metadata, rows, columns }, path, budget) {
  budget.spend("loaded_bytes", rows * (ROW_BYTES + columns.length * CELL_BYTES));
  return orUnreadable(path, async () => {
    const compressors = await compressorsFor(metadata);
    checkPages(bytes, metadata, compressors, budget);
    /** @param {Uint8Array} text */
    const stringFromBytes = (text) => {
      budget.bound("string_bytes", text.length);
      budget.spend("loaded_bytes", text.length);
      return utf8.decode(text);
    };
    /** @type {import("hyparquet").ColumnData[]} */
    const chunks = [];
    await parquetRead({
      file: new Uint8Array(bytes).buffer,
      metadata,
      compressors,
      parsers: {
        stringFromBytes,
        timestampFromMilliseconds: daysFrom(10n ** 3n),
        timestampFromMicroseconds: daysFrom(10n ** 6n),
        timestampFromNanoseconds: daysFrom(10n ** 9n),
      },
      onChunk: (chunk) => chunks.push(chunk),
    });
    const cells = new Map(columns.map(({ name }) => [name, new Array(rows)]));
    for (const { columnName, columnData, rowStart } of chunks) {
      const column = cells.get(columnName) ?? [];
      for (let at = 0; at < columnData.length; at++) {
        const cell = columnData[at];
        column[rowStart + at] = typeof cell === "bigint" ? Number(cell) : cell;
      }
    }
    for (const { name, type } of columns) {
      const column = cells.get(name) ?? [];
      if (column.length !== rows || column.includes(undefined)) throw new Error("cells are lost.");
      if (type === "NULL") column.fill(null);
    }
    return cells;
  });
}
