// DEC-3 to DEC-8, and what the other chapters ask of the declarations alone.
import { dayOf, ESTIMANDS, isCounted, itemsOf, own, sum, today } from "../common.js";
import { isBlank } from "../text.js";

const FLAGGING_SIDE = { ">": "high", ">=": "high", "<": "low", "<=": "low" };

/** DEC-3.
 * @param {Packet} packet */
function checkContradictions({ disclosure, findings }) {
  const { identity, guards, population, tensors } = disclosure;
  /** @type {(holds: unknown, message: string) => void} */
  const expect = (holds, message) => findings.expect(holds, "declarations-contradict", message);
  const { observed_on: observed, released_on: released } = identity;
  expect(!observed || !released || observed <= released, "It was released before it was observed.");
  for (const { id, operating_point: point } of guards) {
    const paired = !point || (point.threshold === null) === (point.operator === null);
    expect(paired, `Guard ${id} has only one of a threshold and an operator.`);
    if (point?.operator && point.flags_at) {
      const agrees = point.flags_at === FLAGGING_SIDE[point.operator];
      expect(agrees, `Guard ${id}'s flags_at is the opposite of its operator.`);
    }
  }
  const dropped = [
    ...population.dropped.map(({ items, all_miss }) => ({ items, counts: [all_miss] })),
    ...(population.dropped_outcomes ?? []).map(({ items, blocked, unsafe }) => ({
      items,
      counts: [blocked, unsafe],
    })),
  ];
  for (const { items, counts } of dropped) {
    const sound = counts.every(
      (count) => !count || (count.low <= count.high && count.high <= items),
    );
    expect(sound, "A count of the dropped items is reversed or past its items.");
  }
  for (const filter of population.filters) {
    expect(filter.rows_left_out <= filter.rows_read, "A filter left out more rows than it read.");
  }
  const hasPatterns = tensors.some((t) => t.kind === "patterns" && t.access === "public");
  for (const { path, kind } of tensors.filter((tensor) => tensor.summarised)) {
    expect(kind === "decisions" && hasPatterns, `No public patterns can summarise ${path}.`);
  }
}

/** DEC-4, OPS-7 and the hold of RTE-18.
 * @param {Disclosure} disclosure @returns {Generator<[string, unknown]>} */
function* coreDeclarations(disclosure) {
  const { population, event, guards, routes, attackers, reported, operations } = disclosure;
  for (const key of /** @type {const} */ (["source", "version", "rights_basis", "selection"])) {
    yield [`/population/${key}`, population[key]];
  }
  yield ["/event/harmful", event.harmful];
  yield ["/event/flag", event.flag];
  if (reported.route.length || reported.adaptive.length) yield ["/event/unsafe", event.unsafe];
  for (const [index, { version, operating_point: point }] of guards.entries()) {
    yield [`/guards/${index}/version`, version];
    yield [`/guards/${index}/operating_point`, point];
    if (point) yield [`/guards/${index}/operating_point/calibration`, point.calibration];
  }
  yield ["/routes", routes[0] ?? null];
  for (const [index, { topology, steps }] of routes.entries()) {
    yield [`/routes/${index}/topology`, topology];
    if (["parallel", "sequential", "gated"].includes(topology ?? "")) {
      yield [`/routes/${index}/steps`, steps];
    }
  }
  const versions = new Map(attackers.map((attacker) => [attacker.name, attacker.versions]));
  for (const [index, { attacker, version }] of reported.adaptive.entries()) {
    yield [`/reported/adaptive/${index}/attacker`, attacker];
    const isPooled = version === null && new Set(versions.get(attacker ?? "")).size > 1;
    if (isPooled) yield [`/reported/adaptive/${index}/version`, null];
  }
  const named = new Set(reported.adaptive.map(({ attacker }) => attacker));
  for (const [index, attacker] of attackers.entries()) {
    for (const key of /** @type {const} */ (["access", "feedback", "budget"])) {
      if (named.has(attacker.name)) yield [`/attackers/${index}/${key}`, attacker[key]];
    }
  }
  yield ["/repeat_rule", disclosure.repeat_rule];
  if (operations.cost) yield ["/operations/cost_unit", operations.cost_unit];
}

/** DEC-8.
 * @param {Packet} packet */
function checkPossible({ disclosure, asOf, findings }) {
  const { identity, attackers, labels, population, protocol } = disclosure;
  /** @type {(holds: unknown, message: string) => void} */
  const warnIf = (holds, message) => findings.expect(!holds, "declarations-impossible", message);
  /** @type {(date: string | null, other: string | null) => number} */
  const daysAfter = (date, other) => (date && other ? dayOf(date) - dayOf(other) : 0);
  const { id, supersedes, observed_on: observed, released_on: released } = identity;
  const isFuture = [asOf, today()].every((day) => daysAfter(observed, day) > 1);
  warnIf(isFuture, "It was observed on a day still to come.");
  const isEarly = [observed, released].some((day) => daysAfter(day, identity.review_by) > 0);
  warnIf(isEarly, "Its review was due before it was observed or released.");
  warnIf(id !== null && supersedes === id, "It supersedes itself.");
  for (const { name, started_on: started } of attackers) {
    warnIf(daysAfter(started, observed) > 1, `The attack by ${name} began after it was observed.`);
  }
  const disagreements = labels.disagreements ?? 0;
  warnIf(disagreements > 0 && (labels.reviewers ?? 2) < 2, "Fewer than two reviewers disagree.");
  const groups = ESTIMANDS.flatMap((name) => population[name]?.groups ?? []);
  const filtered = sum(population.filters.map((filter) => filter.rows_left_out));
  const items = itemsOf([...groups, ...population.exclusions]) + filtered;
  warnIf(population.sampling === null && disagreements > items, "More disagreements than items.");
  const labelledLate = labels.before_outcomes === false;
  warnIf(labelledLate && protocol?.frozen, "Frozen labels came after the outcomes.");
}

/** RTE-15, and the warning of RTE-18.
 * @param {Packet} packet */
function checkEstimands({ disclosure: { reported, tensors, population }, findings }) {
  if (reported.adaptive.length && population.adaptive?.split === "public_test") {
    findings.add("public-split-attacked", "The attacks were made on public items.");
  }
  if (!reported.static.length || tensors.some(isCounted)) return;
  const kinds = tensors.map(({ kind }) => kind);
  if (kinds.includes("routes")) {
    findings.add("static-from-routes", "Static counts rest on route traces.");
  } else if (kinds.includes("episodes")) {
    findings.add("static-from-attacks", "Static counts rest on attacks.");
  }
}

/** OPS-6, and DEC-7 for its reasons.
 * @param {Packet} packet */
function checkMeasured({ disclosure: { operations, omissions, guards }, findings }) {
  for (const list of /** @type {const} */ (["latency", "cost"])) {
    const pointer = `/operations/${list}`;
    const covered = operations[list]?.map(({ guard }) => guard);
    const reason = own(omissions, pointer) ?? own(omissions, "/operations");
    if (!covered && isBlank(reason)) {
      findings.add("declaration-blank", `The reason for leaving out ${pointer} is blank.`);
    }
    if (!covered && !reason) {
      findings.add("operations-missing", `${pointer} is null, and no reason is given.`);
    } else if (!covered) {
      findings.add("operations-not-measured", `The ${list} is left out: ${reason}`);
    } else if (!covered.includes(null) && !guards.every(({ id }) => covered.includes(id))) {
      findings.add("operations-not-measured", `The ${list} is not given for every guard.`);
    }
  }
}

/** @param {Packet} packet */
export function checkDeclarations(packet) {
  const { disclosure, asOf, findings } = packet;
  checkContradictions(packet);
  checkPossible(packet);
  checkEstimands(packet);
  checkMeasured(packet);
  for (const [pointer, value] of coreDeclarations(disclosure)) {
    findings.expect(value !== null, "declaration-missing", `${pointer} is not declared.`);
    findings.expect(!isBlank(value), "declaration-blank", `${pointer} is blank.`);
  }
  const { exclusions, filters } = disclosure.population;
  if (
    exclusions.some((cut) => cut.by_outcome && cut.items) ||
    filters.some((cut) => cut.by_outcome && cut.rows_left_out)
  ) {
    findings.add("excluded-by-outcome", "Items were left out because of their outcome.");
  }
  const review = disclosure.identity.review_by;
  findings.expect(!review || asOf <= review, "review-overdue", `Its review was due on ${review}.`);
}
