"""A worked derivation: from the balance equations to π, and from the Poisson equation to σ²."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from markovexact.analysis.arguments import Function, function, require_one_law
from markovexact.analysis.rounding import require_squarable
from markovexact.analysis.variance import solve_covariance, solve_poisson
from markovexact.arrays import Array
from markovexact.core import Core
from markovexact.display.order import shown_order
from markovexact.errors import TooLargeError
from markovexact.text import is_formula
from markovexact.typeset import equations, html, latex
from markovexact.typeset.equations import Equation, Name, Term
from markovexact.typeset.inline import labels

MOST_STATES = 30


class Step(NamedTuple):
    title: str
    words: str
    equations: Sequence[Equation]


@dataclass(frozen=True, repr=False)
class Derivation:
    """Numbered steps. Print it for text, show it in a notebook, or call `to_latex`."""

    steps: tuple[Step, ...]

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join([f"{k}. {title}", *textwrap.wrap(words, 100), *(f"    {equations.as_text(e)}" for e in lines)])
            for k, (title, words, lines) in enumerate(self.steps, 1)
        )

    def _repr_html_(self) -> str:
        parts = []
        for k, (title, words, lines) in enumerate(self.steps, 1):
            parts.append(f"<p><strong>{k}. {html.text(title)}.</strong> {html.text(words)}</p>")
            parts += [f'<div style="margin:.4em 0 .4em 1.5em">{equations.as_html(line)}</div>' for line in lines]
        return html.block(*parts)

    def to_latex(self) -> str:
        """Paragraphs and `align*` environments, which need only amsmath."""
        parts = []
        for k, (title, words, lines) in enumerate(self.steps, 1):
            rows = " \\\\\n".join(f"  {equations.as_latex(line)}" for line in lines)
            heading = rf"\paragraph{{{k}. {latex.text(title)}.}} {latex.text(words)}"
            parts.append("\n".join([heading, r"{\allowdisplaybreaks\begin{align*}", rows, r"\end{align*}}"]))
        return "\n\n".join(parts)


def derivation(chain: Core, f: Function | None = None) -> Derivation:
    """The working behind π and, given `f`, behind its mean, ĥ and σ², for a chain of at most 30 states.

    >>> print(mx.MarkovChain([["1/2", "1/2"], [1, 0]], ["a", "b"]).derivation([0, 1]))
    1. The balance equations
    ...
        π(a) = 1/2·π(a) + π(b)
        π(b) = 1/2·π(a)
    ...
        σ² = 2·π(f̄ĥ) − π(f̄²) = 2·4/27 − 2/9 = 2/27
    """
    if chain.n_states > MOST_STATES:
        raise TooLargeError(
            f"A derivation has an equation for each state, and {chain.n_states:,} states are too many to read. "
            f"Use at most {MOST_STATES}; lump merges states that behave alike."
        )
    require_one_law(chain, "derivation")
    working, values = _Working(chain), None if f is None else function(chain, f)
    if values is not None:
        require_squarable(values)
    return Derivation((*working.to_the_law(), *(() if values is None else working.to_the_variance(values))))


class _Working:
    """Writes out the steps. Every number comes from the solvers that the other methods use."""

    def __init__(self, chain: Core) -> None:
        self.chain, self.kernel, self.field = chain, chain.kernel, chain.field
        self.labels, self.law, self.matrix = labels(chain.states), chain.kernel.law.value, chain.kernel.dense()
        self.root = int(chain.structure.closed_classes[0][0])
        self.states, self.continuous = shown_order(chain.states).tolist(), chain.kernel.is_continuous

    def to_the_law(self) -> Iterator[Step]:
        words = "A stationary law is unchanged by a step: π(y) = Σ π(x)P(x, y), summed over x."
        if self.continuous:
            words = "Under a stationary law the flows into and out of each state cancel: Σ π(x)Q(x, y) = 0."
        left = {y: [Term(0)] if self.continuous else self.at("π", y) for y in self.states}
        yield Step("The balance equations", words, [[left[y], self.sum(self.matrix[:, y], "π")] for y in self.states])

        ratios, root = self.law / self.law[self.root], Name("π", self.labels[self.root])
        lines: list[Equation] = [
            [self.at("π", x), [Term(self.shown(ratios[x]), [root])]] for x in self.states if x != self.root
        ]
        lines.append([[Term(1)], [Term(self.shown(ratios.sum()), [root])]])
        words = "The equations fix π up to a factor. Solve them in terms of one state, and make the sum 1."
        yield Step("Solve and normalise", words, lines)
        yield Step("The stationary law", "Substitute back.", self.values("π", self.law))

    def to_the_variance(self, f: Array) -> Iterator[Step]:
        centred, solution = self.kernel.centre(f), solve_poisson(self.chain, f).value
        words = "Average f under π, and subtract the mean: f̄ = f − π(f)."
        yield Step("Centre f", words, [self.expectation("π(f)", f), *self.values("f̄", centred)])

        if self.continuous:
            words = "Seek h with −Qh = f̄."
            left = {x: self.sum(-self.matrix[x], "h") for x in self.states}
        else:
            words = "Seek h with h − Ph = f̄."
            left = {x: [*self.at("h", x), *self.sum(-self.matrix[x], "h")] for x in self.states}
        words += " It adds up how far f is expected to stray from its mean, from each start."
        yield Step("The Poisson equation", words, [[left[x], self.value(centred[x])] for x in self.states])

        pinned = solution - solution[self.root]
        words = "The equations fix h up to a constant. Set it to 0 at one state, solve, and take its mean."
        yield Step("Solve", words, [*self.values("h", pinned), self.expectation("π(h)", pinned)])
        yield Step("The Poisson solution", "ĥ = h − π(h) is the solution with mean 0.", self.values("ĥ", solution))
        yield self.variance(f, centred, solution)

    def variance(self, f: Array, centred: Array, solution: Array) -> Step:
        green, plain = self.expectation("π(f̄ĥ)", centred, solution), self.expectation("π(f̄²)", centred, centred)
        kept = 1 if self.continuous else 2
        parts = list(zip((2, -1), (green, plain), strict=True))[:kept]
        total = [
            [Term(1, [Name("σ²")])],
            [Term(weight, line[0][0].factors) for weight, line in parts],
            [Term(weight, [line[-1][0].coefficient]) for weight, line in parts],
            self.value(solve_covariance(self.chain, [f]).value[0, 0]),
        ]
        words = "As n grows, √n times the error of the average of f tends to a normal law with variance σ²."
        return Step("The asymptotic variance", words, [*[green, plain][:kept], total])

    def shown(self, number: Any) -> Any:
        value = self.field.export(number)
        if not is_formula(value):
            return value
        from markovexact.typeset.formulas import with_natural_signs

        return with_natural_signs(value)

    def at(self, symbol: str, x: int) -> list[Term]:
        return [Term(1, [Name(symbol, self.labels[x])])]

    def value(self, number: Any) -> list[Term]:
        return [Term(self.shown(number))]

    def values(self, symbol: str, numbers: Array) -> list[Equation]:
        return [[self.at(symbol, x), self.value(numbers[x])] for x in self.states]

    def sum(self, weights: Array, symbol: str) -> list[Term]:
        present = [x for x in self.states if weights[x] != self.field.zero]
        return [Term(self.shown(weights[x]), [Name(symbol, self.labels[x])]) for x in present]

    def expectation(self, name: str, *functions: Array) -> Equation:
        """The mean of a product under π: its name, its non-zero terms, and its value."""
        product = np.prod(functions, axis=0)
        present = [x for x in self.states if self.law[x] * product[x] != self.field.zero]
        terms = [Term(self.shown(self.law[x]), [self.shown(g[x]) for g in functions]) for x in present]
        return [[Term(1, [Name(name)])], *[terms] * bool(terms), self.value(self.kernel.mean(product).value)]
