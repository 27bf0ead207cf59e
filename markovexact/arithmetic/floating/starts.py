"""Random starts for Krylov eigensolvers, and the chance that such a start hides an eigenvalue.

A small residual shows that a value is an eigenvalue, not that it is the first: a start that is almost orthogonal to the
slow mode converges just as well, to the second. What rules that out is the growth of the Krylov polynomials.

Lanczos and Arnoldi build orthonormal vectors pⱼ(A)v from a unit start v. If y is a unit left eigenvector for λ, then
y·pⱼ(A)v = pⱼ(λ) y·v, so Bessel's inequality gives |y·v|² ≤ 1 / Σ|pⱼ(λ)|². Before it is scaled, our start is uniform on
the unit cube, with a squared length of about n/12, and its component along any unit vector has a density of at most √2
(Ball's theorem on slices of the cube). So the chance that |y·v| ≤ t is below t√n. Wherever Σ|pⱼ(λ)|² ≥ n / risk², an
eigenvalue λ would therefore have shown itself, but for that risk. The polynomials grow very quickly away from the Ritz
values, so the risk of missing an eigenvalue falls at least in proportion to its distance from them.
"""

import zlib
from collections.abc import Callable, Iterator

import numpy as np

from markovexact.arrays import Floats

#: The chance of missing an eigenvalue that lies just beyond the reported error. Each factor of 10 costs about 5% more
#: steps, until rounding doubles their number.
RISK = 1e-4


def random_starts(product: Callable[[Floats], Floats], n: int) -> Iterator[Floats]:
    """Independent vectors of n numbers, uniform on (−1/2, 1/2).

    They are seeded by what the operator does to a fixed vector. So results repeat, and yet no chain or order of its
    states meets a start that is bad for it more often than chance has it.
    """
    image = np.ascontiguousarray(product(np.sqrt(np.arange(n, dtype=float))))
    generator = np.random.default_rng(zlib.crc32(image.data))
    while True:
        yield generator.random(n) - 0.5


def revealing_growth(n: int) -> float:
    """How large a Krylov polynomial must be at a point, to rule out an eigenvalue there but for the `RISK`."""
    return n**0.5 / RISK
