"""The two kinds of chain: their constructors, and one line for each method."""

from collections.abc import Callable, Iterable
from typing import Any

from markovexact.analysis import (
    bottlenecks,
    classes,
    closed_forms,
    composition,
    conversion,
    cycles,
    derived,
    distribution,
    hitting,
    information,
    lumping,
    passage,
    precision,
    quasi_stationary,
    rewards,
    sensitivity,
    spectrum,
    stationary,
    stopping,
    sums,
    variance,
    visits,
    watching,
)
from markovexact.analysis.ergodicity import (
    bounds,
    coefficients,
    conditions,
    constants,
    coupling,
    distance,
    drift,
    harris,
    minorization,
    mixing_time,
)
from markovexact.arithmetic.protocol import Kernel
from markovexact.arithmetic.validation import Entries, continuous_kernel, discrete_kernel
from markovexact.core import Core
from markovexact.display import derivation, exports, plain
from markovexact.limits import refusing_methods
from markovexact.matrices import read_matrix
from markovexact.simulation import (
    check_averages,
    check_path,
    check_target,
    cross_check,
    estimators,
    martingale,
    sampling,
)
from markovexact.tables import Tabular


@refusing_methods
class Chain(Tabular, Core):
    """What chains in discrete and in continuous time have in common."""

    def _build(self, entries: Entries, check: Callable[..., tuple[Kernel, list[str]]], normalize: bool) -> None:
        kernel, notes = check(entries, normalize)
        self.__setstate__((kernel, entries.states, {}, tuple(notes)))

    __repr__ = plain.describe
    table = plain.table
    derivation = derivation.derivation

    is_irreducible = property(classes.is_irreducible)
    is_reversible = property(classes.is_reversible)
    communicating_classes = property(classes.communicating_classes)
    recurrent_classes = property(classes.recurrent_classes)
    transient_states = property(classes.transient_states)
    absorbing_states = property(classes.absorbing_states)
    symbols = property(conversion.symbols)
    explain = classes.explain

    to_scipy = classes.to_scipy
    to_networkx = exports.to_networkx
    to_pandas = exports.to_pandas
    to_sympy = exports.to_sympy

    with_observables = derived.with_observables
    as_float = derived.as_float
    as_rational = conversion.as_rational
    as_symbolic = conversion.as_symbolic
    subs = conversion.subs
    lump = lumping.lump
    reversed = watching.time_reversal
    censor = watching.censor

    stationary_distribution = stationary.stationary_distribution
    stationary_distributions = stationary.stationary_distributions
    mean = stationary.mean
    stationary_derivative = sensitivity.stationary_derivative
    mean_derivative = sensitivity.mean_derivative
    entropy_production = information.entropy_production

    poisson = variance.poisson
    asymptotic_variance = variance.asymptotic_variance
    asymptotic_covariance = variance.asymptotic_covariance
    autocovariance = variance.autocovariance
    autocorrelation_time = variance.autocorrelation_time
    average_moments = variance.average_moments
    required_length = precision.required_length

    spectral_gap = spectrum.spectral_gap
    eigenvalues = spectrum.eigenvalues
    characteristic_polynomial = closed_forms.characteristic_polynomial
    conductance = bottlenecks.conductance
    cheeger = bottlenecks.cheeger

    hitting_times = hitting.hitting_times
    hitting_probabilities = hitting.hitting_probabilities
    absorption_probabilities = hitting.absorption_probabilities
    hitting_time_variances = stopping.hitting_time_variances
    hitting_within = stopping.hitting_within
    return_times = passage.return_times
    passage_times = passage.passage_times
    total_reward = rewards.total_reward
    discounted_reward = rewards.discounted_reward

    expected_visits = visits.expected_visits
    visit_matrix = visits.visit_matrix
    deviation_matrix = visits.deviation_matrix
    fundamental_matrix = visits.fundamental_matrix
    kemeny_constant = visits.kemeny_constant

    tv_distance = distance.tv_distance
    tv_between = distance.tv_between
    dobrushin_coefficient = distance.dobrushin_coefficient
    alpha_mixing = coefficients.alpha_mixing
    beta_mixing = coefficients.beta_mixing
    rho_mixing = coefficients.rho_mixing
    phi_mixing = coefficients.phi_mixing
    drift_function = drift.drift_function
    best_level_set = harris.best_level_set
    convergence_bounds = bounds.convergence_bounds
    poisson_bound = constants.poisson_bound

    simulate = sampling.simulate
    simulate_averages = sampling.simulate_averages

    # These share their modules' names, so they come last.
    variance = stationary.variance
    distribution = distribution.distribution
    quasi_stationary = quasi_stationary.quasi_stationary
    mixing_time = mixing_time.mixing_time
    minorization = minorization.minorization
    drift = drift.drift
    cross_check = cross_check.cross_check
    check_target = check_target.check_target
    check_path = check_path.check_path
    check_averages = check_averages.check_averages


@refusing_methods
class MarkovChain(Chain):
    """An immutable Markov chain on finitely many states, in discrete time.

    `P[i, j]` is the probability of a step from i to j, so rows sum to 1. `P` may be nested lists, a NumPy array, a
    SciPy sparse matrix, a SymPy matrix, a DataFrame or a mapping of mappings. `states` are hashable labels, by
    default 0 … n − 1. `arithmetic` follows the entries unless it is given: "float", "rational" or "symbolic".
    `normalize=True` divides each row by its sum.

    A DataFrame is read by what it says. Rows are matched to columns by label, totals are left out, and names such as
    from and to give the direction. It may also list transitions, with columns for from, to and a value. `states` put
    its own labels in order or, if they are other labels, replace them.

    >>> weather = mx.MarkovChain([[0.9, 0.1], [0.5, 0.5]], ["dry", "wet"])
    >>> weather.stationary_distribution()["wet"]
    0.166666666667
    """

    def __init__(
        self, P: Any, states: Iterable[Any] | None = None, *, arithmetic: str | None = None, normalize: bool = False
    ) -> None:
        self._build(read_matrix(P, states, arithmetic), discrete_kernel, normalize)

    period = property(classes.period)
    is_aperiodic = property(classes.is_aperiodic)
    probability = classes.probability
    absolute_spectral_gap = spectrum.absolute_spectral_gap
    cyclic_classes = cycles.cyclic_classes

    __matmul__ = composition.then
    power = composition.power
    lazy = composition.lazy

    sum_distribution = sums.sum_distribution
    hitting_time_distribution = stopping.hitting_time_distribution
    entropy_rate = information.entropy_rate
    path_probability = information.path_probability
    martingale_decomposition = martingale.martingale_decomposition
    variance_estimates = estimators.variance_estimates

    coupling_time = coupling.coupling_time
    forgetting = constants.forgetting
    clt_conditions = conditions.clt_conditions


@refusing_methods
class ContinuousChain(Chain):
    """An immutable Markov chain on finitely many states, in continuous time.

    `Q` is a generator, or rates with an empty diagonal, in any form that `MarkovChain` takes. Times, gaps and σ² are
    in the units of the rates. `normalize=True` works the diagonal out from the rates, whatever it holds.
    A DataFrame is read by its labels and headings, as for `MarkovChain`, and may list from, to and a rate.

    >>> machine = mx.ContinuousChain({"up": {"down": 0.1}, "down": {"up": 0.4}})
    >>> machine.stationary_distribution()["up"], machine.hitting_times("down")["up"]
    (0.8, 10.0)
    """

    def __init__(
        self, Q: Any, states: Iterable[Any] | None = None, *, arithmetic: str | None = None, normalize: bool = False
    ) -> None:
        self._build(read_matrix(Q, states, arithmetic), continuous_kernel, normalize)

    rate = classes.rate

    def jump_chain(self) -> MarkovChain:
        """The chain of the states visited, one step for each jump. A state that is never left gets a self-loop.

        >>> mx.ContinuousChain([[0, 1.0, 3.0], [2.0, 0, 0], [0, 0, 0]]).jump_chain().probability(0, 2)
        0.75
        """
        return self._in_steps(derived.jump_kernel(self))

    def uniformized(self, rate: Any = None) -> MarkovChain:
        """The chain I + Q / rate, which has the same π. The default rate is the largest exit rate.

        >>> mx.ContinuousChain([[0, 1.0], [4.0, 0]]).uniformized().probability(0, 0)
        0.75
        """
        return self._in_steps(derived.uniformised_kernel(self, rate))

    def _in_steps(self, kernel: Kernel) -> MarkovChain:
        return MarkovChain.from_kernel(kernel, self.states, *derived.for_other_steps(self.named_functions))
