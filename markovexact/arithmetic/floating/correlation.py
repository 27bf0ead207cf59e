"""The maximal correlation ρ of a large chain, by Lanczos. ρ² is the top eigenvalue of Pⁿ followed by its adjoint."""

import math
from typing import Any

import numpy as np

from markovexact.arithmetic.floating import lanczos
from markovexact.arithmetic.floating.promise import TOLERANCE, Missed
from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import Floats
from markovexact.errors import AccuracyError

_MOST_STEPS = 2000
_ROUNDING = 1e-14  # of ρ, however small it is


def maximal_correlation(kernel: Kernel, length: Any) -> float:
    """The norm of Pⁿ on the functions of mean 0 in L²(π), for an irreducible kernel."""
    root = np.sqrt(kernel.law.value)

    def there_and_back(vector: Floats) -> Floats:
        ahead = root * kernel.advance(lanczos.deflate(vector.copy(), root) / root, length, backward=True)
        back = kernel.advance(lanczos.deflate(ahead, root) * root, length) / root
        return lanczos.deflate(back, root)

    def margin(square: float) -> float:
        return (math.sqrt(max(square, 0)) * (1 + TOLERANCE / 10) + _ROUNDING) ** 2 - square

    try:
        square = lanczos.highest(lanczos.as_step(there_and_back), kernel.n, root, _MOST_STEPS, margin)
    except Missed as reason:
        raise AccuracyError(f"ρ cannot be found on these {kernel.n:,} states: {reason}. Use autocovariance.") from None
    return min(math.sqrt(max(square, 0)), 1.0)
