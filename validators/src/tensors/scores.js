// TEN-12 to TEN-14: a guard's scores against its decisions, in the tensors at hand.
import { cached, must } from "../common.js";

/** For each set of TEN-12, the least and greatest score of each decision that has one.
 * @param {string} id @param {Table[]} tables */
function scoreSpans(id, tables) {
  /** @type {Map<unknown, Map<unknown, Record<string, {min: number, max: number}>>>} */
  const routes = new Map();
  for (const { cells } of tables) {
    const [strata, names] = [must(cells.get("stratum")), cells.get("route")];
    const decisions = cells.get(`${id}__decision`) ?? [];
    cells.get(`${id}__score`)?.forEach((score, row) => {
      if (score === null) return;
      const route = cached(routes, names?.[row], () => new Map());
      const spans = cached(route, strata[row], () => ({}));
      spans[decisions[row]] ??= { min: score, max: score };
      const span = spans[decisions[row]];
      span.min = Math.min(span.min, score);
      span.max = Math.max(span.max, score);
    });
  }
  return [...routes.values()].flatMap((route) => [...route.values()]);
}

/** @param {Packet} packet */
export function checkScores({ disclosure, tables, findings }) {
  for (const { id, operating_point: point } of disclosure.guards) {
    const spans = scoreSpans(id, tables);
    if (spans.some((set) => set.not_applicable)) {
      findings.add("score-not-applicable", `Guard ${id} has scores where it does not apply.`);
    }
    if (point && point.threshold !== null) continue;
    const sets = spans.filter(({ flag, clear }) => flag && clear);
    const separable = {
      high: sets.every(({ flag, clear }) => flag.min > clear.max),
      low: sets.every(({ flag, clear }) => flag.max < clear.min),
    };
    const message = `In some stratum, no threshold gives guard ${id}'s decisions from its scores.`;
    if (point?.flags_at) findings.expect(separable[point.flags_at], "scores-inseparable", message);
    else findings.expect(separable.high || separable.low, "scores-do-not-decide", message);
  }
}
