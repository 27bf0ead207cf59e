"""The hard-core model on the orbits of a symmetry group, built without ever holding the whole chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic.differences import complement
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Indices, offsets
from markovexact.compiled import in_parallel, inlined, loop
from markovexact.errors import TooLargeError
from markovexact.models.parts import kernel_of
from markovexact.states import BitStates, Orbits

_MOST_SITES = 63
_MOST_SYMMETRIES = 5040
_BATCH = 1 << 17


def lattice_symmetries(rows: int, cols: int, periodic: bool) -> Indices:
    """Each reflection, turn and, on a torus, shift, as a row that lists where every site goes."""
    grid = np.arange(rows * cols).reshape(rows, cols)
    images = [grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1]]
    images += [image.T for image in images] * (rows == cols)
    shifts = list(np.ndindex(rows, cols)) if periodic else [(0, 0)]
    return np.unique([np.roll(image, shift, (0, 1)).ravel() for image in images for shift in shifts], axis=0)


def graph_symmetries(graph: Any) -> Indices:
    """The automorphisms of a NetworkX graph, in the same form."""
    import networkx as nx

    plain = nx.convert_node_labels_to_integers(nx.Graph(graph))
    found = []
    for mapping in nx.vf2pp_all_isomorphisms(plain, plain):
        found.append([mapping[site] for site in range(len(plain))])
        if len(found) > _MOST_SYMMETRIES:
            raise TooLargeError(
                f"The graph has more than {_MOST_SYMMETRIES:,} symmetries. Use from_rule with a canonical form."
            )
    return np.array(found)


def bit_images(symmetries: Indices) -> Array:
    """For each bit of a code, and each symmetry, the bit that it goes to. The first site is the highest bit."""
    sites = symmetries.shape[1]
    if sites > _MOST_SITES:
        raise TooLargeError(f"Orbits are built for at most {_MOST_SITES} sites, and there are {sites}. Use from_rule.")
    return np.ascontiguousarray(1 << (sites - 1 - symmetries[:, ::-1].T.astype(np.int64)))


def least_codes(codes: Array, images: Array) -> Array:
    """The codes that are the least of their orbits."""
    keep = _mark_least.sized(len(codes) * images.size / 4)
    batches = [codes[at : at + _BATCH] for at in range(0, len(codes), _BATCH)]
    with progress.task("Finding orbits", len(batches)) as advance:

        def least(batch: Array) -> Array:
            advance()
            return batch[keep(batch.astype(np.int64), images)].astype(np.int64)

        return np.concatenate(in_parallel(least, batches))


@dataclass(frozen=True, eq=False)
class SiteOrbits(Orbits):
    """Orbits of tuples of 0 and 1 under permutations of the sites. Twins are made on demand, from `bit_images`."""

    images: Array

    def _codes(self, states: Sequence[Any]) -> Array:
        """A row for each state, with the codes of its images in ascending order."""
        return np.sort(np.array(states, np.int64)[:, ::-1] @ self.images)

    def _labels(self, codes: Array) -> list[Any]:
        return BitStates(codes, (len(self.images),))[:]

    def representative(self, state: Any) -> Any:
        fits = isinstance(state, tuple) and len(state) == len(self.images)
        if not fits or not all(isinstance(site, Real) and site in (0, 1) for site in state):
            return state
        return self._labels(self._codes([state])[0, :1])[0]

    def twins(self, representatives: Sequence[Any]) -> tuple[Indices, list[Any]]:
        codes = self._codes(representatives)
        owners, columns = np.nonzero(np.diff(codes))  # the least code is the representative's own
        return owners, self._labels(codes[owners, columns + 1])

    def agrees_with(self, other: Orbits) -> bool:
        if not isinstance(other, SiteOrbits):
            return False
        return np.array_equal(np.unique(self.images, axis=1), np.unique(other.images, axis=1))


def orbit_states(codes: Array, shape: tuple[int, ...], images: Array) -> BitStates:
    """The labels of the orbits with these least codes."""
    states = BitStates(codes, shape)
    states.orbits = SiteOrbits(images, reversibly_ergodic=True)
    return states


def orbit_kernel(field: Field, p: Any, codes: Array, blockers: list[int], images: Array) -> Kernel:
    """The random-scan kernel between the orbits with these least codes."""
    sites, masks = len(blockers), np.array(blockers, np.int64)
    shift = max(0, sites - len(codes).bit_length())
    buckets = codes.searchsorted(np.arange((1 << sites - shift) + 1) << shift)
    find = _find_moves.sized(len(codes) * images.size)
    with progress.task("Joining orbits", len(codes)) as advance:

        def moves(first: int) -> tuple[Any, ...]:
            advance(_BATCH)
            return tuple(find(codes[first : first + _BATCH], codes, buckets, shift, masks, images))

        counts, targets, flips = map(
            np.concatenate, zip(*in_parallel(moves, range(0, len(codes), _BATCH)), strict=True)
        )
    # A move is worth the number of sites that make it, times the chance of emptying (−) or of filling (+).
    ways = field.array(np.arange(1, sites + 1))
    worth = np.concatenate([field.zeros(1), ways * p, ways[::-1] * complement(field, p)]) / sites
    joined = Sparse(offsets(counts), targets, worth[flips])
    holding = field.probabilities(field.one - joined.row_sums(joined.weights))
    # Only when all sites are empty, or all are full, can so little be left of a row that the subtraction loses it.
    holding[0] = complement(field, p)
    if codes[-1] == (1 << sites) - 1:
        holding[-1] = p
    return kernel_of(field, joined, holding)


@inlined
def _fill_images(code: int, images: Any, out: Any) -> None:
    out[:] = 0
    for bit in range(len(images)):
        if code >> bit & 1:
            for k in range(len(out)):
                out[k] |= images[bit, k]


@loop
def _mark_least(codes: Any, images: Any) -> Any:
    least, mirrored = np.empty(len(codes), np.bool_), np.empty(images.shape[1], np.int64)
    for i in range(len(codes)):
        _fill_images(codes[i], images, mirrored)
        least[i] = mirrored.min() == codes[i]
    return least


@loop
def _find_moves(batch: Any, codes: Any, buckets: Any, shift: int, masks: Any, images: Any) -> Any:
    """For each row its length; for each move its orbit, and how many sites fill (+) or empty (−) to make it."""
    counts, mirrored = np.zeros(len(batch), np.int32), np.empty(images.shape[1], np.int64)
    targets, flips = np.empty(len(batch) * len(masks), np.int32), np.empty(len(batch) * len(masks), np.int8)
    used = 0
    for i in range(len(batch)):
        _fill_images(batch[i], images, mirrored)
        begin = used
        for bit in range(len(masks)):
            if batch[i] & masks[bit]:
                continue
            code = mirrored[0] ^ images[bit, 0]
            for k in range(1, len(mirrored)):
                code = min(code, mirrored[k] ^ images[bit, k])
            low, high = buckets[code >> shift], buckets[(code >> shift) + 1]
            while high - low > 1:
                middle = (low + high) >> 1
                low, high = (middle, high) if codes[middle] <= code else (low, middle)
            at, sign = used, -1 if batch[i] >> bit & 1 else 1
            while at > begin and targets[at - 1] > low:
                at -= 1
            if at > begin and targets[at - 1] == low:
                flips[at - 1] += sign
                continue
            for k in range(used, at, -1):
                targets[k], flips[k] = targets[k - 1], flips[k - 1]
            targets[at], flips[at] = low, sign
            used += 1
        counts[i] = used - begin
    return counts, targets[:used].copy(), flips[:used].copy()
