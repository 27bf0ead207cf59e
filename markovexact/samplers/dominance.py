"""Whether one sampler's σ² is at most another's for every f. σ² is a quadratic form in f, so that is a matrix test."""

from typing import Any

import numpy as np

from markovexact.analysis.arguments import require_whole
from markovexact.analysis.classes import is_reversible
from markovexact.analysis.composition import aligned, common_field, converted, positions_in
from markovexact.arithmetic import field_named
from markovexact.arithmetic.products import kernel_from
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.weights import NEGLIGIBLE
from markovexact.arrays import Array, Floats, Indices
from markovexact.core import Core
from markovexact.errors import AccuracyError, InvalidChainError, ParameterError, TooLargeError, UndefinedError

MOST_STATES = 4000
_MOST_EXACT_STATES = 30
_TIE = 1e-9  # in floats, variances this close are equal


def share_target(a: Core, b: Core) -> bool:
    """Whether two chains have the same states and the same π."""
    try:
        order = positions_in(a, b)
    except InvalidChainError:
        return False
    if (field := common_field([a, b])).name == "symbolic":
        first, second = (converted(c.kernel.law.value, c.field, field) for c in (a, b))
        return bool(np.all(first == second[order]))
    first, second = (c.kernel.in_floats().law.value for c in (a, b))
    return bool(np.allclose(first, second[order], rtol=4 * _TIE, atol=NEGLIGIBLE))


def dominates(a: Core, b: Core, cost_a: Any, cost_b: Any, most_states: int = MOST_STATES) -> bool:
    """Whether cost_a · σ² under `a` is at most cost_b · σ² under `b`, for every f."""
    for chain in a, b:
        require_whole(chain, "Comparing every f")
    if not share_target(a, b):
        raise UndefinedError("The samplers have different targets, so neither dominates. See check_target.")
    field, members = common_field([a, b]), a.structure.closed_classes[0]
    if field.name == "rational" and len(members) > _MOST_EXACT_STATES:
        field = field_named("float")
    first, second = (kernel_from(field, aligned(c, a, field), continuous=c.kernel.is_continuous) for c in (a, b))
    costs = field.array([cost_a, cost_b])
    if costs[0] == costs[1] and is_reversible(a) and is_reversible(b) and _moves_more(field, first, second):
        return True
    if len(members) > most_states:
        raise TooLargeError(
            f"Comparing every f takes dense matrices, and {len(members):,} states are more than {most_states:,}. "
            "Compare the functions that matter, one at a time."
        )
    forms = [_variance_form(kernel, members) * cost for kernel, cost in zip((first, second), costs, strict=True)]
    if field.name != "float":
        return _is_semidefinite(field, forms[1] - forms[0])
    return _never_above(forms[0], forms[1], first.law.value[members], float(costs.min()))


def _moves_more(field: Field, first: Kernel, second: Kernel) -> bool:
    """Peskun's order, which settles it for reversible chains."""
    theirs = second.rates
    ours = first.rates.at(theirs.sources, theirs.indices, field.zero)
    differs = field.differ(ours, theirs.weights, _TIE / 10)
    try:
        return bool(np.all(field.signs(ours[differs] - theirs.weights[differs]) > 0))
    except ParameterError:
        return False


def _variance_form(kernel: Kernel, members: Indices) -> Array:
    """The matrix C with σ²(f) = fᵀCf, on the closed class."""
    field, law = kernel.field, kernel.law.value[members]
    root = int(np.argmax(law)) if field.name == "float" else 0
    others = np.delete(np.arange(len(members)), root)
    identity = field.indicator(np.eye(len(members), dtype=bool))
    green = field.zeros(identity.shape)
    if len(others):
        green[np.ix_(others, others)] = kernel.killed(members[others], identity[1:, 1:]).value
    solutions = green - np.outer(green.sum(axis=1), law)  # a column for the centred indicator of each state
    plain = law[:, None] * (identity - law)
    return kernel.covariance_from(law[:, None] * (solutions - law @ solutions), plain)


def _is_semidefinite(field: Field, matrix: Array) -> bool:
    while len(matrix):
        (sign,) = field.signs(matrix[0, :1])
        if sign < 0 or (sign == 0 and np.any(matrix[0] != field.zero)):
            return False
        matrix = matrix[1:, 1:] - np.outer(matrix[0, 1:], matrix[0, 1:] / matrix[0, :1]) if sign else matrix[1:, 1:]
    return True


def _never_above(first: Floats, second: Floats, law: Floats, unit: float) -> bool:
    """The largest excess of one form over the other, relative to their size in that direction, is only rounding."""
    from scipy.linalg import eigh

    if law.min() < NEGLIGIBLE:
        raise AccuracyError("π is too small for floats at some states. Compare the functions that matter.")
    root = np.sqrt(law)
    first, second = (form / unit / root / root[:, None] for form in (first, second))
    size = first + second + np.eye(len(law))
    noise = 1e-14 * float(np.linalg.norm(size))
    if noise < 1e-3:
        excess = eigh(first - second, size, eigvals_only=True)[-1]
        if excess > _TIE + noise or noise < 100 * _TIE:
            return bool(excess <= _TIE + noise)
    raise AccuracyError("The samplers mix too slowly to compare every f in floats. Compare the functions that matter.")
