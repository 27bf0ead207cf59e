"""The hard-core model (Jones, Example 1): no two neighbouring sites are both occupied.

A step picks a site at random. With probability p it becomes occupied, if its neighbours are all empty; otherwise it
becomes empty. The stationary law is proportional to (p / (1 − p)) to the number of occupied sites.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import choice, flag, whole_number
from markovexact.arithmetic import field_for
from markovexact.arithmetic.differences import complement
from markovexact.arithmetic.products import in_turn
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Indices, offsets
from markovexact.chain import MarkovChain
from markovexact.compiled import in_parallel, stretches
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing, require_memory
from markovexact.matrices import is_instance
from markovexact.models.orbits import (
    bit_images,
    graph_symmetries,
    lattice_symmetries,
    least_codes,
    orbit_kernel,
    orbit_states,
)
from markovexact.models.parts import kernel_of, probability
from markovexact.states import BitStates

_REMEDY = "Use a smaller lattice or graph."


@refusing
def hard_core(
    rows: Any,
    cols: int | None = None,
    p: Any = 0.5,
    *,
    periodic: bool = False,
    scan: str = "random",
    orbits: bool = False,
) -> MarkovChain:
    """The hard-core model on a `rows` × `cols` lattice, or on a NetworkX graph given in place of both.

    A state is a flat tuple of 0 and 1, row by row or in the order of the graph's nodes. The observable "occupied"
    counts the 1s. `periodic=True` wraps the lattice into a torus. With `scan="systematic"` one step is a whole
    sweep, which updates every site in order. `orbits=True` keeps one state for each orbit of the symmetries: means
    and σ² of symmetric functions stay right, but the gap is out of reach.

    >>> mx.models.hard_core(3, 3).n_states
    63
    >>> import networkx as nx
    >>> mx.models.hard_core(nx.petersen_graph(), p=0.3).n_states
    76
    """
    choice(scan, "scan", ["random", "systematic"])
    periodic, orbits = flag(periodic, "periodic"), flag(orbits, "orbits")
    if orbits and scan != "random":
        raise InvalidChainError("A systematic scan is not symmetric, so it has no orbits. Use scan='random'.")
    on_graph = is_instance(rows, "networkx", "Graph")
    if on_graph:
        if cols is not None or periodic:
            raise InvalidChainError("A graph takes the place of rows, cols and periodic. Write hard_core(graph, p=…).")
        shape, edges = _graph_edges(rows)
    else:
        shape = whole_number(rows, "rows", 1), whole_number(cols, "cols", 1)
        _require_room(2.0 ** min(min(shape[0] * shape[1], 10**4) * _bits_for(4), 1000), 0)
        edges = lattice_edges(*shape, periodic)
    field = field_for([p])
    chance = probability(field, p, "p")
    blockers = neighbour_masks(int(np.prod(shape)), edges)
    if orbits:
        symmetries = graph_symmetries(rows) if on_graph else lattice_symmetries(shape[0], shape[1], periodic)
        images = bit_images(symmetries)
        codes = least_codes(independent_sets(blockers, 1 / len(symmetries)), images)
        kernel, counts = orbit_kernel(field, chance, codes, blockers, images), np.bitwise_count(codes).astype(np.int64)
        return MarkovChain.from_kernel(kernel, orbit_states(codes, shape, images), {"occupied": counts})
    codes = independent_sets(blockers)
    kernel, occupied = (random_scan if scan == "random" else _systematic_scan)(field, chance, codes, blockers)
    return MarkovChain.from_kernel(kernel, BitStates(codes, shape), {"occupied": occupied})


def _bits_for(degree: int) -> float:
    """Any graph has at least Π (d + 2)^(1 / (d + 1)) independent sets (Sah, Sawhney, Stoner and Zhao)."""
    return math.log2(degree + 2) / (degree + 1)


def lattice_edges(rows: int, cols: int, periodic: bool) -> list[tuple[int, int]]:
    """The neighbouring pairs of a lattice whose sites are numbered row by row."""
    pairs = set()
    for r in range(rows):
        for c in range(cols):
            for r2, c2 in ((r + 1, c), (r, c + 1)):
                if periodic or (r2 < rows and c2 < cols):
                    ends = r * cols + c, r2 % rows * cols + c2 % cols
                    pairs.add((min(ends), max(ends)))
    return sorted((a, b) for a, b in pairs if a != b)


def _graph_edges(graph: Any) -> tuple[tuple[int, ...], list[tuple[int, int]]]:
    if len(graph) == 0:
        raise InvalidChainError("The graph has no nodes. Give at least one site.")
    _require_room(2.0 ** min(sum(_bits_for(degree) for _, degree in graph.degree), 1000), 0)
    site = {node: k for k, node in enumerate(graph)}
    return (len(graph),), [(site[a], site[b]) for a, b in graph.edges() if a != b]


def neighbour_masks(sites: int, edges: Iterable[tuple[int, int]]) -> list[int]:
    """For each bit of a state's code, the bits of its neighbours. The first site is the highest bit."""
    masks = [0] * sites
    for a, b in edges:
        masks[sites - 1 - a] |= 1 << (sites - 1 - b)
        masks[sites - 1 - b] |= 1 << (sites - 1 - a)
    return masks


def independent_sets(blockers: list[int], share: float = 1) -> Array:
    """The codes of all states, ascending. There must be room for this `share` of their moves."""
    sites = len(blockers)
    codes = np.zeros(1, np.uint32 if sites <= 32 else np.uint64 if sites <= 64 else object)
    occupied = 0
    for bit, mask in enumerate(blockers):
        free = codes[codes & mask == 0]
        occupied += occupied * len(free) // len(codes) + len(free)
        _require_room(len(codes) + len(free), 2 * occupied * share)
        codes = np.concatenate([codes, free | (1 << bit)])
    return codes


def _require_room(states: float, moves: float) -> None:
    require_memory(100 * states + 22 * moves, f"A hard-core model with {states:.3g} or more states", _REMEDY)


def _partners(codes: Array, part: Array, bit: int, mask: int, *, filled: bool) -> tuple[Indices, Indices]:
    """The states of `part` in which a site can be emptied, if it is `filled`, or else filled, and where that leads.

    Flipping a bit keeps codes in order, so the two lists pair up without a search.
    """
    chosen = _flippable(part, bit, mask, filled)
    if not len(chosen):
        return chosen, chosen
    first, last = codes.searchsorted(part[chosen[[0, -1]]] ^ (1 << bit))
    return chosen, first + _flippable(codes[first : last + 1], bit, mask, not filled)


def _flippable(codes: Array, bit: int, mask: int, filled: bool) -> Indices:
    return (codes & (mask | 1 << bit) == filled << bit).nonzero()[0]


def random_scan(
    field: Field, p: Any, codes: Array, blockers: list[int], rows: slice = slice(None)
) -> tuple[Kernel, Indices]:
    """The kernel, with the moves out of `rows` alone, and the number of occupied sites in each state."""
    sites, n = len(blockers), len(codes)
    occupied, free = np.zeros((2, n), np.int32)

    def count(part: slice) -> None:
        for bit, mask in enumerate(blockers):
            near = codes[part] & (mask | 1 << bit)
            occupied[part] += near == 1 << bit
            free[part] += near == 0

    in_parallel(count, stretches(range(n)))
    counts = np.zeros(n, np.int32)
    counts[rows] = occupied[rows] + free[rows]
    indptr, chances = offsets(counts), np.array([complement(field, p), p], field.dtype) / sites
    indices, weights = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], field.dtype)

    def fill(part: slice) -> None:
        """A row holds its removals, highest bit first, and then its additions, lowest bit first: columns ascend."""
        cursor = indptr[part].astype(np.intp)
        for bit, filled in [*((bit, True) for bit in reversed(range(sites))), *((bit, False) for bit in range(sites))]:
            chosen, targets = _partners(codes, codes[part], bit, blockers[bit], filled=filled)
            places = cursor[chosen]
            indices[places], cursor[chosen] = targets, places + 1
        runs = np.stack([occupied[part], free[part]], axis=1).ravel()
        weights[indptr[part.start] : indptr[part.stop]] = np.tile(chances, len(cursor)).repeat(runs)
        advance(len(cursor))

    with progress.task("Building the lattice", len(range(n)[rows])) as advance:
        in_parallel(fill, stretches(range(n)[rows]))
    kind = occupied.astype(np.intp) * (sites + 1) + free
    kinds = np.flatnonzero(np.bincount(kind))
    full, open_ = (field.array(counts) for counts in np.divmod(kinds, sites + 1))
    holding = field.zeros(kinds[-1] + 1)
    holding[kinds] = (full * p + open_ * complement(field, p) + (sites - full - open_)) / sites
    return kernel_of(field, Sparse(indptr, indices, weights), holding[kind]), occupied.astype(np.int64)


def _systematic_scan(field: Field, p: Any, codes: Array, blockers: list[int]) -> tuple[Kernel, Indices]:
    updates, occupied = [], np.zeros(len(codes), np.int64)
    for bit, mask in enumerate(blockers):
        empty, full = _partners(codes, codes, bit, mask, filled=False)
        occupied[full] += 1
        holding = field.zeros(len(codes)) + field.one
        holding[empty], holding[full] = complement(field, p), p
        chances = np.array([p, complement(field, p)], field.dtype).repeat(len(full))
        flips = Sparse.from_triples(len(codes), np.append(empty, full), np.append(full, empty), chances)
        updates.append(kernel_of(field, flips, holding))
    return in_turn(field, updates[::-1]), occupied  # the lowest bit is the last site
