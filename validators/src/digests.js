// TEN-10: the digests of the static items.
import { sha256, sum } from "./common.js";

const MOST_ROWS = 100000;
const netstring = (text) => `${Buffer.byteLength(text)}:${text},`;

export function checkDigests({ disclosure, tables, evidence, report }) {
  const { population } = disclosure;
  if (population.item_ids !== "source" || !evidence.complete || !population.static) return;
  const listed = disclosure.tensors.filter(({ kind }) => kind === "decisions");
  const counted = tables.filter(({ kind }) => kind === "decisions");
  const summary = listed.some(({ summarised }) => summarised);
  const lacksIds = ({ kind, access }) => kind === "patterns" && !(summary && access === "public");
  if (counted.length < listed.length || disclosure.tensors.some(lacksIds)) return;
  if (sum(counted.map(({ rows }) => rows)) > MOST_ROWS) return;
  const items = counted.flatMap(({ cells }) =>
    cells.get("item_id").map((id, row) => [id, cells.get("label")[row], cells.get("stratum")[row]]),
  );
  // UTF-8 sorts by code point, and JavaScript's strings do not.
  items.sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  const digest = (width) =>
    sha256(items.flatMap((item) => item.slice(0, width).map((v) => netstring(v ?? ""))).join(""));
  report.expect(
    [null, digest(2)].includes(population.digest) &&
      [null, digest(3)].includes(population.static.digest) &&
      !population.static.runs.length,
    "population-digest-mismatch",
    "The items in the rows give another digest.",
  );
}
