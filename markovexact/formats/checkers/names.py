"""Observables as the labels and rewards to write, under names that PRISM accepts."""

import re

import numpy as np

from markovexact.arrays import Array
from markovexact.core import Core, TransitionReward

# The reserved words of the PRISM language, from its manual's page "Modules And Variables", and its other model types.
_RESERVED_WORDS = """
    A bool C clock const ctmc ctmdp double dtmc E endinit endinvariant endmodule endobservables endrewards endsystem F
    false filter formula func G global I init int invariant label lts max mdp min module nondeterministic observable
    observables of P Pmax Pmaxmax Pmaxmin Pmin Pminmax Pminmin pomdp popta prob probabilistic pta R rate rewards Rmax
    Rmaxmax Rmaxmin Rmin Rminmax Rminmin S stochastic system true U W X
"""
_RESERVED = frozenset([*_RESERVED_WORDS.split(), "deadlock"])
_UNFIT = re.compile(r"\W|^(?=\d)|^$", re.ASCII)


def annotations_of(chain: Core) -> tuple[dict[str, Array], dict[str, Array]]:
    """The observables to write as labels, since they are 0 or 1, and as rewards. Both tools need a label "init"."""
    labels, rewards = {"init": np.arange(chain.n_states) == 0}, {}
    for name, values in zip(_identifiers(chain), chain.named_functions.values(), strict=True):
        if _is_label(values):
            labels[name] = values == 1
        else:
            rewards[name] = values
    return labels, rewards


def _is_label(values: Array) -> bool:
    return not isinstance(values, TransitionReward) and bool(((values == 0) | (values == 1)).all())


def _identifiers(chain: Core) -> list[str]:
    """A distinct identifier for each observable. A name that will do is kept, and never given to another."""
    names = chain.named_functions
    kept = {name for name in names if (name not in _RESERVED and not _UNFIT.search(name)) or _is_built_in(chain, name)}
    identifiers, taken = [], kept | _RESERVED
    for name in names:
        word = _UNFIT.sub("_", name)
        while word in taken and name not in kept:
            word += "_"
        taken.add(word)
        identifiers.append(word)
    return identifiers


def _is_built_in(chain: Core, name: str) -> bool:
    """Whether an observable can serve as one of the two labels that have a meaning of their own to the tools."""
    values = chain.named_functions[name]
    if name not in ("init", "deadlock") or not _is_label(values):
        return False
    members = values == 1
    return bool(members.any() if name == "init" else not np.diff(chain.kernel.rates.indptr)[members].any())
