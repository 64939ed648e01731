// Deflated data, unpacked into no more than its listed size.
import { Z_FINISH, Z_STREAM_END, ZStream, zlibInflate, zlibInflateInit2 } from "pako";

/** zlib's codes for a bare stream, and for one in a gzip wrapper. */
const WINDOW_BITS = { raw: -15, gzip: 31 };

/** Inflates until the stream ends, breaks or passes `size`.
 * `exact` says that it ended in the last byte of `data`, and gave just `size` bytes.
 * @param {Uint8Array} data @param {number} size @param {"raw" | "gzip"} wrapper */
export function inflate(data, size, wrapper) {
  const stream = new ZStream();
  zlibInflateInit2(stream, WINDOW_BITS[wrapper]);
  // One byte of room past `size` shows a stream that is too long.
  const output = new Uint8Array(size + 1);
  Object.assign(stream, { input: data, avail_in: data.length, output, avail_out: output.length });
  const ended = zlibInflate(stream, Z_FINISH) === Z_STREAM_END;
  return {
    bytes: output.subarray(0, Math.min(size, stream.next_out)),
    exact: ended && !stream.avail_in && stream.next_out === size,
  };
}
