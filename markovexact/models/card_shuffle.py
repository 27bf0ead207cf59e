"""Shuffles: random walks on the orders of a deck. π is uniform."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import permutations, product
from typing import Any

import numpy as np

from markovexact.analysis.arguments import choice, whole_number
from markovexact.arithmetic.differences import complement
from markovexact.arithmetic.products import kernel_from
from markovexact.arithmetic.rates import Sparse
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import chances, require_room
from markovexact.states import ListedStates

Order = tuple[int, ...]


def _riffles(cards: int) -> Iterator[Order]:
    """Gilbert, Shannon and Reeds: each place in the new deck is filled from either packet with equal chances."""
    for from_bottom in product([False, True], repeat=cards):
        cut = cards - sum(from_bottom)
        packets = iter(range(cut)), iter(range(cut, cards))
        yield tuple(next(packets[side]) for side in from_bottom)


def _insertions(cards: int) -> Iterator[Order]:
    return ((*range(1, place + 1), 0, *range(place + 1, cards)) for place in range(cards))


def _swaps(cards: int) -> Iterator[Order]:
    return (tuple({i: j, j: i}.get(k, k) for k in range(cards)) for i, j in product(range(cards), repeat=2))


# Each gives equally likely rearrangements: the old place of the card in each new place.
_METHODS = {"riffle": _riffles, "top-to-random": _insertions, "transposition": _swaps}


@refusing
def card_shuffle(cards: int, method: str = "riffle", stay: Any = 0.0) -> MarkovChain:
    """Shuffle by "riffle", by "top-to-random", or by a "transposition" of two cards that are chosen independently.

    A state lists the cards 0, 1, … from the top. The observable "fixed" counts those in their first place. With
    probability `stay` the deck is left alone; `stay=0` gives fractions.

    >>> mx.models.card_shuffle(5).mixing_time()
    3
    """
    choice(method, "method", _METHODS)
    cards, (field, idle) = whole_number(cards, "cards", 1), chances(stay=stay)
    require_room(math.factorial(min(cards, 60)), 2 ** min(cards, 60) if method == "riffle" else cards**2, "A shuffle")
    labels, moves = list(permutations(range(cards))), Counter(_METHODS[method](cards))
    decks, digits = np.array(labels), cards ** np.arange(cards)[::-1]
    codes, n = decks @ digits, len(labels)
    targets = [codes.searchsorted(decks[:, move] @ digits) for move in moves]
    shares = np.append(field.array(list(moves.values())) * complement(field, idle) / moves.total(), idle)
    rows, columns = np.tile(np.arange(n), len(shares)), np.concatenate([*targets, np.arange(n)])
    kernel = kernel_from(field, Sparse.from_triples(n, rows, columns, shares.repeat(n)))
    return MarkovChain.from_kernel(kernel, ListedStates(labels), {"fixed": (decks == np.arange(cards)).sum(axis=1)})
