"""A path's sum as a martingale and a bounded remainder, which is the proof of the central limit theorem."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, function, require_one_law
from markovexact.analysis.rounding import require_squarable
from markovexact.analysis.variance import solve_poisson
from markovexact.arrays import Array, frozen
from markovexact.core import Core
from markovexact.simulation.observed import positions_along
from markovexact.tables import Table, Tabular

_SHOWN = 11


@dataclass(frozen=True, repr=False, eq=False)
class MartingaleDecomposition(Tabular):
    """Arrays with an entry for each n = 0, 1, …, in which `sums` equals `martingale` plus `remainder`."""

    #: f̄(X₀) + … + f̄(Xₙ₋₁)
    sums: Array
    #: Mₙ, the sum over k = 1 … n of ĥ(Xₖ) − Pĥ(Xₖ₋₁)
    martingale: Array
    #: ĥ(X₀) − ĥ(Xₙ)
    remainder: Array
    #: ⟨M⟩ₙ, the sum of the conditional variances of M's steps. Divided by n, it tends to σ².
    quadratic_variation: Array

    def table(self) -> Table:
        columns = self.sums, self.martingale, self.remainder, self.quadratic_variation
        shown = np.unique(np.linspace(0, len(self.sums) - 1, _SHOWN).astype(int)).tolist()
        rows = [(n, *(column.item(n) for column in columns)) for n in shown]
        return Table("Martingale decomposition", ("n", "sum of f − π(f)", "martingale", "remainder", "⟨M⟩"), rows)


def martingale_decomposition(chain: Core, f: Function, path: Any) -> MartingaleDecomposition:
    """Split each partial sum of f − π(f) along `path` into the martingale Mₙ and the remainder ĥ(X₀) − ĥ(Xₙ).

    >>> parts = mx.MarkovChain([[0.75, 0.25], [0.25, 0.75]]).martingale_decomposition([-1, 1], [0, 0, 1])
    >>> parts.sums, parts.martingale, parts.remainder
    (array([ 0., -1., -2.]), array([ 0., -1.,  2.]), array([ 0.,  0., -4.]))
    """
    require_one_law(chain, "martingale_decomposition")
    field, kernel, rates = chain.field, chain.kernel, chain.kernel.rates
    values, visited = function(chain, f), positions_along(chain.states, path)
    require_squarable(values)
    solution, centred = solve_poisson(chain, values).value, kernel.centre(values)
    # Pĥ = ĥ − f̄, so a step of M is the change in ĥ plus f̄ of the state that it leaves.
    surprises = solution[rates.indices] - rates.per_entry(solution) + rates.per_entry(centred)
    variances = rates.row_sums(rates.weights * surprises * surprises) + kernel.diagonal * centred * centred
    sums, variation = (np.cumsum(np.append(field.zeros(1), v[visited[:-1]])) for v in (centred, variances))
    remainder = solution[visited[:1]] - solution[visited]
    parts = sums, sums - remainder, remainder, variation
    return MartingaleDecomposition(*(frozen(field.export_array(part)) for part in parts))
