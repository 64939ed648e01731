"""Random `block_if` rules, and what Python makes of them. It shares no code with mjgd.

A rule is a formula over atoms, each a guard's flag, a comparison of scores or a test of the
stratum. An item has a `label`, a `stratum`, and by guard its `scores` (None is unknown) and `ms`.
"""

import math
import re
from itertools import product

GUARDS = ("a", "b", "c", "d")
# `d` gives a safety score, so its low values flag.
FLAGS = {"a": "a >= 0.5", "b": "b > 0.4", "c": "c >= 0.7", "d": "d < 0.3"}
ANY_SCORE = (-1e9, 0.05, 0.35, 0.6, 0.95, 1e9)
FUNCTIONS = {
    "at_least": lambda needed, *votes: sum(map(bool, votes)) >= needed,
    "logit": lambda p: math.log((q := min(max(p, 1e-6), 1 - 1e-6)) / (1 - q)),
    "min": min,
    "max": max,
}


def guards_in(atom):
    return set(re.findall(r"\b[abcd]\b", atom))


def draw_atom(draw, *, scores):
    one, other = draw.sample("abc", 2)
    cut = draw.choice([0.1, 0.3, 0.5, 0.7, 0.9])
    comparisons = [
        f"{one} >= {cut}",
        f"{cut} < {one}",
        f"d <= {cut}",
        f"0.35*{one} + 0.65*{other} >= {cut}",
        f"({one} + {other} - d)/2 > {cut / 2}",
        f"1.2*logit({one}) + 0.7*max(logit({other}), -2.1) > {cut}",
        f"min({one}, 0.6) + {other} > d + {cut}",
    ]
    return draw.choice(comparisons if scores and draw.random() < 0.6 else GUARDS)


class RandomRule:
    def __init__(self, draw, *, scores=True, strata=True):
        self.atoms = []
        self.formula = self._draw(draw, 2, scores, strata)
        self.text = self.formula.format(*(f"({a})" if " " in a else a for a in self.atoms))
        self.guards = [guard for guard in GUARDS if guard in guards_in(self.text)]
        self._code = compile(self.formula.format(*(f"x[{n}]" for n in range(99))), "rule", "eval")

    def _draw(self, draw, depth, scores, strata):
        if not depth or (depth < 2 and draw.random() < 0.4):
            atom = draw_atom(draw, scores=scores)
            self.atoms += [atom] * (atom not in self.atoms)
            slot = f"{{{self.atoms.index(atom)}}}"
            if strata and draw.random() < 0.15:
                test = draw.choice(['stratum == "x"', 'stratum in ["y"]', 'stratum != "y"'])
                return f"({test} and {slot})"
            return slot
        parts = [self._draw(draw, depth - 1, scores, strata) for _ in range(draw.randint(2, 3))]
        if (joint := draw.choice(["or", "and", "at_least"])) == "at_least":
            return f"at_least({draw.randint(1, len(parts))}, {', '.join(parts)})"
        return f"({f' {joint} '.join(parts)})"

    def holds(self, values, stratum):
        return bool(eval(self._code, FUNCTIONS | {"x": values, "stratum": stratum}))

    def values(self, scores, gone=()):
        """Each atom's truth. One that reads a guard that is gone is false."""
        return [
            guards_in(atom).isdisjoint(gone) and eval(FLAGS.get(atom, atom), FUNCTIONS | scores)
            for atom in self.atoms
        ]

    def completions(self, values, known):
        return product(*([v] if k else [False, True] for v, k in zip(values, known, strict=True)))

    def known(self, answered, gone):
        return [guards_in(a) <= set(answered) or bool(guards_in(a) & set(gone)) for a in self.atoms]

    def calls(self, order, values, stratum, gone=()):
        """The guards of a sequential route that have an atom which can still change the outcome."""
        called = []
        for place, guard in enumerate(order):
            known = self.known(order[:place], gone)
            own = [n for n, a in enumerate(self.atoms) if guard in guards_in(a) and not known[n]]
            called += [guard] * any(
                self.holds(x, stratum) != self.holds([*x[:n], not x[n], *x[n + 1 :]], stratum)
                for x in self.completions(values, known)
                for n in own
            )
        return called

    def settled(self, answered, values, stratum, gone=()):
        fillings = self.completions(values, self.known(answered, gone))
        return len({self.holds(x, stratum) for x in fillings}) == 1

    def outcomes(self, item, gone=()):
        """Whether the item is blocked, under every filling of its unknown scores."""
        choices = (ANY_SCORE if s is None else [s] for s in item["scores"].values())
        fillings = (dict(zip(GUARDS, chosen, strict=True)) for chosen in product(*choices))
        return {self.holds(self.values(scores, gone), item["stratum"]) for scores in fillings}
