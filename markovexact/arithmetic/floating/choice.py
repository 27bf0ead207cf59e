"""Which solver to try first, and why. The choice depends on the size and the shape of the graph alone."""

from typing import Literal, NamedTuple

from scipy.sparse import csgraph

from markovexact.arithmetic.rates import Sparse
from markovexact.structure import as_graph

MOST_LEVELS = 20_000  # counted; a graph with more is simply long
_FLOPS_PER_SECOND = 4e10
_MOST_FLOPS = 5e12  # about two minutes: elimination as a last resort


class Choice(NamedTuple):
    solver: Literal["dense", "sparse", "iterative", "brief"]
    reason: str
    #: The flops that sparse elimination may take, or the steps that one iteration may.
    budget: float = 0


BRIEF = Choice("brief", "every state is a few moves from the others")


def is_small(n: int, moves: int) -> bool:
    """Whether dense elimination wins. NumPy alone runs it, so it also saves loading Numba."""
    return n <= 300 or (n <= 1500 and moves > 3 * n) or (n <= 8000 and 30 * moves >= n * n)


def choose(n: int, moves: int, levels: int, width: float) -> list[Choice]:
    """The solvers in order, for a graph that has `levels` breadth-first levels of mean size `width`."""
    if is_small(n, moves):
        return [Choice("dense", f"{n:,} states with {moves:,} moves are few or dense enough")]
    last_resort = Choice("sparse", "iteration failed", _MOST_FLOPS)
    iterative = Choice(
        "iterative", f"a graph about {width:,.0f} states wide would fill in", 400 + min(4 * levels, 5000)
    )
    # A cut across the graph becomes a dense block; iteration has to carry news from one end to the other.
    elimination_seconds = 1000 * width**3 / _FLOPS_PER_SECOND
    iteration_seconds = 3e-9 * (moves + n) * (60 + 1.5 * levels)
    if elimination_seconds > 2 * iteration_seconds + 0.05:
        treelike = [Choice("sparse", "the graph is nearly a tree", 200 * n)] if 1.9 * n <= moves <= 2.05 * n else []
        return [*treelike, iterative, last_resort]
    budget = min(_FLOPS_PER_SECOND * (5 * iteration_seconds + 0.2), _MOST_FLOPS)
    return [Choice("sparse", "the graph is narrow, so little fills in", budget), iterative, last_resort]


def is_shallow(moves: Sparse) -> bool:
    """Whether a few solves are likely to be quickest by `Brief` iteration: a middle size, and few levels."""
    if moves.n <= 600 or moves.nnz > min(100_000, 30 * moves.n) or moves.nnz <= 3 * moves.n:
        return False
    levels, width = _levels(moves, 0)
    return levels <= 30 and 2 * levels * width > moves.n


def measure(moves: Sparse, origin: int) -> tuple[int, float]:
    """The `levels` and `width` that `choose` takes, as seen from `origin`."""
    return (1, moves.n) if is_small(moves.n, moves.nnz) else _levels(moves, origin)


def _levels(moves: Sparse, origin: int) -> tuple[int, float]:
    order, parents = csgraph.breadth_first_order(as_graph(moves.indptr, moves.indices), origin)
    state, levels = order[-1], 1
    while state != origin and levels < MOST_LEVELS:
        state, levels = parents[state], levels + 1
    return levels, len(order) / levels
