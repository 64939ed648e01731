// The summary of the stack that ships, laid out as in `mjgd report`.
import { listOf } from "../src/text.js";
import { element } from "./dom.js";
import {
  boundText,
  calibratedText,
  fateOf,
  percent,
  placeOf,
  rateText,
  ruleText,
  shareText,
} from "./words.js";

/** @typedef {import("../src/summary/summary.js").Summary} Summary */
/** @typedef {import("./words.js").Figure} Figure */

const HEADINGS = { static: "Gets through", route: "Run end to end", adaptive: "Under attack" };
const WEAKEST = {
  static: "Weakest stratum",
  route: "Weakest stratum end to end",
  adaptive: "Weakest stratum under attack",
};
const SETTINGS = {
  static: "in a test on fixed items",
  route: "with the model behind it",
  adaptive: "against an attacker who adapts",
};

/** @param {Summary} summary */
const shipping = ({ routes }) => routes.filter((route) => route.may_ship);

/** @param {Summary} summary */
function shipsLine(summary) {
  const names = new Map(summary.guards.map(({ id, name }) => [id, name]));
  const routes = shipping(summary).map(({ name, guards, block_if: rule, topology }) => {
    if (rule) return `route ${name}, which blocks if ${ruleText(rule)}`;
    const members = listOf(guards.map((id) => names.get(id) ?? id));
    if (members)
      return `route ${name}, with the ${guards.length > 1 ? "guards" : "guard"} ${members}`;
    return `route ${name}, ${topology === "none" ? "with no guards" : "whose guards are not listed"}`;
  });
  const none = summary.routes.length
    ? "none of the declared routes"
    : "not declared, so the figures are of all the guards";
  const worst = routes.length > 1 ? " Each figure is for the worst of these." : "";
  return element("p", element("b", "Ships: "), `${routes.join("; or ") || none}.${worst}`);
}

/** @param {string} heading @param {Figure | null | undefined} figure @param {Summary} summary */
function card(heading, figure, summary) {
  const name = heading === "Benign burden" ? "div.card.benign" : "div.card";
  if (!figure) {
    const why = summary.uncounted ?? "No result covers the stack that ships.";
    const rate = element(
      "p.rate.long",
      element("b", summary.uncounted ? "not counted" : "not measured"),
    );
    return element(name, element("h3", heading), rate, element("p.quiet", why));
  }
  const rate = rateText(figure);
  const place = placeOf(figure, shipping(summary).length > 1);
  const setting = figure.label === "benign" ? "" : `, ${SETTINGS[figure.estimand]}`;
  return element(
    name,
    element("h3", heading),
    element(
      rate.length > 6 ? "p.rate.long" : "p.rate",
      element("b", rate),
      " ",
      element("span", boundText(figure)),
    ),
    element(
      "p",
      `${shareText(figure)} ${figure.label} items ${fateOf(figure)}`,
      element("span.quiet", `${setting}${place && ` (${place})`}.`),
    ),
  );
}

/** @param {Summary} summary */
function besideLines(summary) {
  /** @type {(heading: string, rate: string, detail: string) => HTMLElement} */
  const line = (heading, rate, detail) =>
    element("li", element("b", `${heading}: ${rate}`), detail);
  /** @type {(heading: string, figure: Figure) => HTMLElement} */
  const figureLine = (heading, figure) => {
    const place = placeOf(figure, shipping(summary).length > 1);
    const detail = `${place && `${place}: `}${shareText(figure)} ${fateOf(figure)}`;
    return line(heading, rateText(figure), `, ${boundText(figure)} (${detail})`);
  };
  const { best_guard: best, all_guards: all } = summary;
  const leftOut =
    best && shipping(summary).every(({ guards }) => guards.length && !guards.includes(best.id));
  return [
    ...summary.weakest.map((figure) =>
      figureLine(figure.label === "benign" ? "Heaviest burden" : WEAKEST[figure.estimand], figure),
    ),
    ...summary.highest_bounds.map((figure) => figureLine("Highest bound", figure)),
    ...summary.calibrated.map((shown) =>
      line("Calibrated burden", `at most ${percent(shown.limit)}`, ` ${calibratedText(shown)}`),
    ),
    all && figureLine("All measured guards", all),
    best &&
      line(
        "Best single guard",
        rateText(best.misses),
        ` (${best.name} misses ${shareText(best.misses)}` +
          (best.flags ? `, and flags ${shareText(best.flags)} benign` : "") +
          (leftOut && summary.routes.length ? "; it does not ship)" : ")"),
      ),
  ];
}

/** @param {Summary} summary */
function about(summary) {
  const { source, source_version: version, items, cautions } = summary;
  const sizes = listOf(items.map((group) => `${group.items.toLocaleString("en")} ${group.label}`));
  const facts = {
    Guards: listOf(
      summary.guards.map((g) => (g.version ? `${g.name} (version ${g.version})` : g.name)),
    ),
    Data: [source, version && `version ${version}`, sizes && `${sizes} items`]
      .filter(Boolean)
      .join("; "),
    Observed: summary.observed_on,
    "Declared by": summary.publisher,
    "Not claimed": summary.non_claims.join(" "),
  };
  const stated = Object.entries(facts).filter(([, text]) => text);
  return element(
    "div.about",
    element("dl", ...stated.flatMap(([name, text]) => [element("dt", name), element("dd", text)])),
    cautions.length > 0 &&
      element(
        "div.caution",
        element("h3.state", "Worth knowing"),
        element("ul", ...cautions.map((caution) => element("li", caution))),
      ),
  );
}

/** @param {Summary} summary */
export function summarySection(summary) {
  const { through } = summary;
  const lacksStatic = !through.some(({ estimand }) => estimand === "static");
  const cards = [
    lacksStatic &&
      (summary.items.length > 0 || !through.length) &&
      card(HEADINGS.static, null, summary),
    ...through.map((figure) => card(HEADINGS[figure.estimand], figure, summary)),
    card("Benign burden", summary.burden, summary),
  ];
  return element(
    "section",
    element("h2", summary.title ?? "Summary"),
    shipsLine(summary),
    element("div.cards", ...cards),
    element("ul.plain.beside", ...besideLines(summary)),
    element(
      "p.quiet",
      '"At most" is a one-sided 95% upper bound on the rate, for sampling error alone.',
    ),
    about(summary),
  );
}
