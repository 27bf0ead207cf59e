"""What to ask of a chain whose answers are known, and what each error is relative to, as in docs/accuracy.md."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import flint
import numpy as np
from scipy import sparse

from tests.campaign.oracle import Oracle, balls, rounded, solve

#: A slack of 1e-13 in the promise is 1e-9 of this.
SLACK = 1e-4
#: And 1e-12 of a quantity is 1e-9 of this much of it.
FLOOR = 1e-3
SMALLEST = 1e-290
_TIE = 1e-12  # moduli this close are listed by their real parts
_MOST_WORK = 4e7  # entries read along one run


class Question(NamedTuple):
    """`name` starts with the method that is asked. `error` says how wrong an answer is, in the terms of the promise."""

    name: str
    ask: Callable
    error: Callable
    #: Whether floats can hold the answer. If not, refusing is right.
    fits: bool = True


def question(name, ask, want, scale=None, oracle_error=0):
    """By default, the error of each entry is relative to that entry."""
    want = np.asarray(want)
    scale = np.maximum(np.abs(want) if scale is None else scale, SMALLEST)

    def error(got):
        got = np.asarray(got)
        assert got.shape == want.shape
        with np.errstate(invalid="ignore", over="ignore"):
            errors = np.where(got == want, 0, np.maximum(np.abs(got - want) - oracle_error, 0) / scale)
        return float(np.nan_to_num(errors, nan=np.inf).max())

    return Question(name, ask, error)


def _chances(name, ask, want):
    return question(name, ask, want, np.abs(want) + SLACK)


def _times(name, ask, finite, sure):
    """Values that are infinite where the target may never be reached, and may lie beyond floats elsewhere."""
    return question(name, ask, np.where(sure, finite, np.inf))._replace(fits=bool(np.max(finite) < 1e308))


def _moves(case):
    """The off-diagonal entries, in long doubles."""
    entries = sparse.coo_array(case.matrix)
    moving = entries.row != entries.col
    return entries.row[moving], entries.col[moving], entries.data[moving].astype(np.longdouble)


def about_the_law(case, rng):
    """Whatever follows from π and the entries."""
    law, f = case.law, rng.normal(size=case.n) * 10.0 ** (rng.choice([0, 30]) * rng.random(case.n))
    mean = law @ f
    yield question("stationary_distribution", lambda c: c.stationary_distribution(), law)
    yield question("stationary_distributions", lambda c: c.stationary_distributions()[0], law)
    yield question("mean", lambda c: c.mean(f), mean, law @ np.abs(f))
    shifted = f.astype(np.longdouble) - f[law.argmax()]
    yield question("variance", lambda c: c.variance(f), law @ (shifted - law @ shifted) ** 2)
    if case.power > 1 or law.min() < 1e-250:
        return
    rows, columns, weights = _moves(case)
    flows, exits = law[rows] * weights, np.zeros(case.n, np.longdouble)
    np.add.at(exits, rows, weights)
    returns = 1 / (law * exits if case.continuous else law)
    yield question("return_times", lambda c: c.return_times(), returns)._replace(
        fits=bool(returns.max() < 1 / SMALLEST)
    )
    inside = np.arange(case.n) < max(case.n // 3, 1)
    leaving = flows[inside[rows] & ~inside[columns]].sum() / law[inside].sum()
    yield question("conductance", lambda c: c.conductance(inside), leaving)
    back = law[columns] * case.matrix[columns, rows]
    if back.all():
        production = ((flows - back) * np.log(flows / back)).sum() / 2
        scale = production + FLOOR * flows.sum()
        yield question("entropy_production", lambda c: c.entropy_production(), production, scale)
    yield question("reversed", lambda c: c.reversed().to_scipy()[columns, rows], flows / law[columns])
    if not case.continuous and exits.max() < 0.999:
        entropy = -(flows * np.log(weights)).sum() - law @ ((1 - exits) * np.log1p(-exits))
        yield question("entropy_rate", lambda c: c.entropy_rate(), entropy)
        stay = int(rng.integers(case.n))
        logarithm = 500 * np.log1p(-exits[stay])
        yield question("path_probability", lambda c: c.path_probability([stay] * 501, log=True), logarithm)


def about_the_planted_solution(case, rng):
    """f = h − Ph has mean 0 and the Poisson solution h, and σ² is a sum over the moves."""
    (rows, columns, weights), law, h = _moves(case), case.law, case.planted
    f = -np.bincount(rows, (weights * (h[columns] - h[rows])).astype(float), case.n)
    solution, variance = h - law @ h, law @ f**2
    sigma = (law[rows] * weights) @ (h[columns] - h[rows]) ** 2 - (0 if case.continuous else variance)
    scale = max(sigma, 0 if case.continuous else FLOOR * variance)
    yield question("poisson", lambda c: c.poisson(f), solution, np.abs(solution).max())
    yield question("asymptotic_variance", lambda c: c.asymptotic_variance(f), sigma, scale)
    yield question("autocorrelation_time", lambda c: c.autocorrelation_time(f), sigma / variance, scale / variance)
    V = 2000 + h
    gamma = np.max(np.abs(solution) / V)
    yield question("poisson_bound", lambda c: c.poisson_bound(V, f), gamma, np.abs(solution).max() / V.min())
    outside = np.flatnonzero(f > 0)
    small_set = np.isin(np.arange(case.n), outside, invert=True)
    yield question("drift", lambda c: c.drift(V, small_set).d, np.min(f[outside] / V[outside].astype(np.longdouble)))


def _scores(rates):
    """1 − |1 − λ|, in a form that keeps a tiny one."""
    return (2 * rates.real - np.abs(rates) ** 2) / (1 + np.abs(1 - rates))


def about_the_spectrum(case, rng):
    rates = np.delete(case.rates, np.abs(case.rates).argmin())
    gap = rates.real.min()
    known = partial(question, oracle_error=case.rates_error)
    yield known("spectral_gap", lambda c: c.spectral_gap(), gap)._replace(fits=gap > SMALLEST)
    if not case.continuous:
        slowest = rates[_scores(rates).argmin()]
        absolute = max(_scores(slowest), 0)
        scale = absolute + SLACK * (abs(slowest) > 1e-3)
        asked = known("absolute_spectral_gap", lambda c: c.absolute_spectral_gap(), absolute, scale)
        yield asked._replace(fits=gap > SMALLEST)
    count = min(int(rng.integers(2, 5)), case.n)
    values = -case.rates if case.continuous else 1 - case.rates
    rank = np.real if case.continuous else np.abs
    ranks = np.sort(rank(values))[::-1][:count]

    def error(got):
        """Each is an eigenvalue, and has the rank that its place calls for. Ties may come in any order."""
        sizes = np.maximum(np.abs(got), SMALLEST) if case.continuous else 1
        misplaced = np.abs(rank(got) - ranks) - (0 if case.continuous else _TIE)
        errors = np.maximum([np.abs(values - value).min() for value in got], misplaced)
        return float(np.max(np.maximum(errors - case.rates_error, 0) / sizes))

    yield Question("eigenvalues", lambda c: c.eigenvalues(count), error, gap > SMALLEST)


def _lifted_law(case, law):
    """A law of the level, with each level's own law within it. It is exact to a rounding of each entry."""
    return rounded(law)[case.level] * case.share


def about_averages(case, rng):
    core, level = case.core, case.level
    f, g = case.f, rng.normal(size=core.n)
    on_states, variance = f[level], rounded(core.covariance(f, f))
    yield question("mean", lambda c: c.mean(on_states), rounded(core.law @ balls(f)), case.law @ np.abs(on_states))
    yield question("variance", lambda c: c.variance(on_states), variance)
    solution = rounded(core.deviation @ core.centred(f))
    fits = bool(np.abs(solution).max() < 1e300)
    yield question("poisson", lambda c: c.poisson(on_states), solution[level], np.abs(solution).max())._replace(
        fits=fits
    )
    sigmas = rounded([[core.asymptotic_covariance(a, b) for a in (f, g)] for b in (f, g)])
    floors = 0 if case.continuous else FLOOR * np.array([variance, rounded(core.covariance(g, g))])
    scales = np.maximum(np.maximum(sigmas.diagonal(), floors), SMALLEST)
    yield question("asymptotic_variance", lambda c: c.asymptotic_variance(on_states), sigmas[0, 0], scales[0])
    ask = lambda c: c.asymptotic_covariance([on_states, g[level]])  # noqa: E731
    yield question("asymptotic_covariance", ask, sigmas, np.sqrt(np.outer(scales, scales)))
    if variance > 1e-280:
        ask = lambda c: c.autocorrelation_time(on_states)  # noqa: E731
        yield question("autocorrelation_time", ask, sigmas[0, 0] / variance, scales[0] / variance)


def about_passage(case, rng):
    core, level, f = case.core, case.level, case.f
    goal, barred, first = (np.arange(core.n) == state for state in rng.permutation(core.n)[:3])
    target, sure, ones = goal[level], core.sure_to_reach(goal), balls(np.ones(core.n))
    inside = sure & ~goal
    times = core.total(inside, ones)
    yield _times("hitting_times", lambda c: c.hitting_times(target), rounded(times)[level], sure[level])
    chances = rounded(core.hitting_probabilities(goal, barred))[level]
    yield question("hitting_probabilities", lambda c: c.hitting_probabilities(target, barred[level]), chances)
    if case.power > 1:
        return
    if rounded(times).max() < 1e150:
        variances = rounded(core.total(inside, 2 * times - (not case.continuous)) - times * times)[level]
        scale = variances + FLOOR * rounded(times)[level] ** 2
        ask = lambda c: c.hitting_time_variances(target)  # noqa: E731
        yield question("hitting_time_variances", ask, np.where(sure[level], variances, np.inf), scale)
    if sure.all() and rounded(times).max() < 1e280:
        totals, sizes = (rounded(core.total(inside, balls(rewards)))[level] for rewards in (f, np.abs(f)))
        yield question("total_reward", lambda c: c.total_reward(f[level], target), totals, sizes)
        start = balls(1.0 * first)
        visits = _lifted_law(case, core.total(inside, start, transposed=True))
        law = _lifted_law(case, start).astype(float)
        yield question("expected_visits", lambda c: c.expected_visits(law, target), visits)
        if rounded(times).max() < 1e12:
            yield question("drift_function", lambda c: c.drift_function(target), 1 + rounded(times)[level])
    discount = 2.0 ** -int(rng.integers(1, 40))
    resolvent = discount * core.identity - (1 if case.continuous else 1 - discount) * core.Q
    values, sizes = (rounded(solve(resolvent, balls(rewards)))[level] for rewards in (f, np.abs(f)))
    given = discount if case.continuous else 1 - discount
    yield question("discounted_reward", lambda c: c.discounted_reward(f[level], given), values, sizes)
    yield from _about_leaving(case, ~goal, goal | barred)


def _about_leaving(case, within, ends):
    core, level = case.core, case.level
    kept = Oracle.of(core.moves[np.ix_(within, within)] * 1.0, True)
    if kept.reaches.all() and core.moves[np.ix_(within, ~within)].any():
        law, rate = core.quasi_stationary(within)

        def ask(chain):
            found = chain.quasi_stationary(within[level])
            return np.append(found.distribution, found.exit_rate)

        if case.n <= 5000:
            asked = question("quasi_stationary", ask, np.append(_lifted_law(case, law), rounded(rate)))
            yield asked._replace(fits=bool(rounded(rate) > SMALLEST))
    if case.n <= 1500 and core.recurrent.all() and case.law.min() > 1e-100:
        seen = case.law[ends[level]]
        yield question("censor, then π", lambda c: c.censor(ends[level]).stationary_distribution(), seen / seen.sum())
    if case.n <= 1500 and core.sure_to_reach(ends).all():
        stopped = sparse.diags_array(1.0 * ~ends[level]) @ case.matrix
        stopped += sparse.diags_array(1.0 * (ends[level] & (not case.continuous)))
        goal = ends & ~within
        chances = rounded(core.hitting_probabilities(goal, ends & within))[level]

        def absorbed(chain):
            absorbing = type(chain)(stopped)
            counted = goal[level][[members[0] for members in absorbing.recurrent_classes]]
            return np.asarray(absorbing.absorption_probabilities())[:, counted].sum(axis=1)

        yield question("absorption_probabilities", absorbed, chances)


def _affordable_steps(case, rng):
    """A run that can be followed: by steps, by doubling on a small chain, or to its end on one that mixes soon."""
    most = max(int(_MOST_WORK / (case.matrix.nnz * case.power + 4000)), 2)
    if case.rates is not None:
        rates = np.delete(case.rates, np.abs(case.rates).argmin()) / _clock(case)
        mixes = (rates.real if case.continuous else _scores(rates)).min() * most > 15 and case.law.min() > 0
    else:
        mixes = False
    if (case.n <= 300 or mixes) and rng.random() < 0.6:
        return int(10 ** rng.uniform(4, 13))
    return int(most ** rng.choice([rng.random(), 1]))


def _clock(case):
    return case.matrix.sum(axis=1).max() if case.continuous else 1


def about_runs(case, rng):
    core, level, f = case.core, case.level, case.f
    steps, (first, goal) = _affordable_steps(case, rng), (np.arange(core.n) == x for x in rng.permutation(core.n)[:2])
    length = float(steps / _clock(case)) if case.continuous else steps
    start, other = balls(1.0 * first), balls(1.0 * goal)
    law, other_law = (_lifted_law(case, origin).astype(float) for origin in (start, other))
    step = core.after(length)
    yield _chances("distribution", lambda c: c.distribution(length, law), _lifted_law(case, start @ step))
    yield _chances("tv_distance", lambda c: c.tv_distance(length, law), rounded(core.distance(length, start)))
    between = rounded(np.abs((start - other) @ step).sum() / 2)
    yield _chances("tv_between", lambda c: c.tv_between(length, law, other_law), between)
    centred, variance = core.centred(f), rounded(core.covariance(f, f))
    lagged = rounded(core.law @ (centred * (step @ centred)))
    if variance > 1e-280:
        yield question(
            "autocovariance", lambda c: c.autocovariance(f[level], length), lagged, abs(lagged) + SLACK * variance
        )
    for origin, given in (start, law), (core.law, None):
        yield _run_moments(case, length, origin, given)
    if case.power > 1:
        return
    if steps < 10_000 or case.n <= 300:
        reached = rounded(core.after(length, core.stopped(goal)) @ other)[level]
        yield _chances("hitting_within", lambda c: c.hitting_within(goal[level], length), reached)
    if not case.continuous:
        yield from _about_short_runs(case, goal, start, law)
    if core.recurrent.all() and case.rates is not None:
        yield from _about_mixing(case, start, law)


def _run_moments(case, length, origin, given):
    core, f = case.core, case.f
    shifted = f - f[rounded(origin).argmax()] if f.min() > 1e11 else f
    total, square = core.sum_moments(shifted, length, origin)
    mean, variance = total / length, rounded((square - total * total) / length / length)
    size = rounded(core.sum_moments(np.abs(f), length, origin)[0] / length)
    spread = rounded(core.sum_moments(rounded((shifted - mean) ** 2).astype(float), length, origin)[0] / length)
    scale = max(variance, 0 if case.continuous else FLOOR * spread / length)
    want = [rounded(mean + (f[0] - shifted[0])), variance]
    return question("average_moments", lambda c: c.average_moments(f[case.level], length, given), want, [size, scale])


def _about_short_runs(case, goal, start, law):
    level, step = case.level, case.core.after(1)
    waiting, arrivals = start, []
    for _ in range(13):
        arrivals.append(waiting[goal].sum())
        waiting = (waiting * ~goal) @ step
    yield _chances(
        "hitting_time_distribution", lambda c: c.hitting_time_distribution(goal[level], 12, law), rounded(arrivals)
    )
    joint = np.outer(np.arange(9) == 0, start)  # of the visits to the goal so far, and the level
    for _ in range(8):
        joint = (joint * ~goal + np.roll(joint * goal, 1, axis=0)) @ step

    def ask(chain):
        found = chain.sum_distribution(1.0 * goal[level], 8, law)
        return [found.get(total, 0.0) for total in range(9)]

    yield _chances("sum_distribution", ask, rounded(joint.sum(axis=1)))


def about_coupling(case, rng):
    """Two independent copies, until they meet: a chain on pairs, which the oracle solves."""
    core, n = case.core, case.n
    step, (first, second) = core.after(1)[np.ix_(case.level, case.level)], rng.permutation(n)[:2].tolist()
    apart = ~np.eye(n, dtype=bool).ravel()
    pairs, start = np.kron(step, step)[np.ix_(apart, apart)], (np.arange(n * n) == first * n + second)[apart]
    tail = rounded((start @ pairs @ pairs @ pairs).sum())
    yield _chances("coupling_time", lambda c: c.coupling_time(first, second, coupling="independent").tail(3), tail)
    if case.matrix.diagonal().all():
        mean = rounded(start @ solve(np.eye(len(pairs)) - pairs, balls(np.ones(len(pairs)))))
        yield _times("coupling_time", lambda c: c.coupling_time(first, second, coupling="independent").mean, mean, True)


def _about_mixing(case, start, law):
    core, rates = case.core, np.delete(case.core.rates, np.abs(case.core.rates).argmin())
    gap = float((rates.real if case.continuous else _scores(rates)).min())
    if gap < 1e-12 * _clock(case) or (case.n > 300 and _clock(case) / gap * case.matrix.nnz > _MOST_WORK):
        return

    @core.precision()
    def error(time):
        late = rounded(core.distance(time, start)) - 0.125
        if time == 0:
            return 0.0 if late <= 0 else math.inf
        if case.continuous:  # one step of Newton's method
            slope = rounded(core.distance(time, start) - core.distance(time * (1 - 2.0**-20), start)) * 2**20
            return float(abs(late / slope))
        for behind in (1, *np.ceil(time * 10.0 ** np.arange(-15, -8)).astype(int).tolist()):
            if rounded(core.distance(time + behind - 1, start)) <= 0.125 < rounded(core.distance(time - behind, start)):
                return (behind - 1) / time / 10
        return math.inf

    yield Question("mixing_time", lambda c: c.mixing_time(0.125, law), error)


def about_correlation(case, rng):
    """ρ of chains that run side by side, in continuous time or in balance, follows from the slowest of them."""
    rows, columns, weights = _moves(case)
    rates, length = np.delete(case.rates, np.abs(case.rates).argmin()), int(rng.integers(1, 30))
    if np.allclose(case.law[rows] * weights, case.law[columns] * case.matrix[columns, rows], rtol=1e-15, atol=0):
        want = np.exp(-length * rates.real.min()) if case.continuous else np.abs(1 - rates).max() ** length
        yield question("rho_mixing", lambda c: c.rho_mixing(length), want, 1)
    elif case.continuous and _clock(case) * length * case.matrix.nnz < _MOST_WORK / 100:
        # A background is a normal operator, so its eigenvalues give its ρ. The core's ρ is at least what its own do.
        want = max(case.core.correlation(length), float(np.exp(-length * rates.real.min())))
        yield question("rho_mixing", lambda c: c.rho_mixing(length), want, 1, 1e-15)


def about_derivatives(case, rng):
    """Speed one move of the level up, in every state of that level."""
    core, level, (rows, columns, _) = case.core, case.level, _moves(case)
    x, y = np.argwhere(core.moves)[rng.integers(core.moves.sum())]
    chosen = (level[rows] == x) & (level[columns] == y)
    wrt = dict.fromkeys(zip(rows[chosen].tolist(), columns[chosen].tolist(), strict=True), 1)
    change = core.law[x] * (core.deviation[y] - core.deviation[x])
    slopes = _lifted_law(case, change)
    scale = np.abs(slopes) + np.maximum(case.law, SMALLEST) * np.abs(slopes).sum()
    if np.abs(slopes).max() < 1e290:
        yield question("stationary_derivative", lambda c: c.stationary_derivative(wrt), slopes, scale)
        size = scale @ np.abs(rounded(core.centred(case.f))[level])
        yield question(
            "mean_derivative", lambda c: c.mean_derivative(case.f[level], wrt), rounded(change @ balls(case.f)), size
        )


def about_all_pairs(case, rng):
    """Results with an entry for each pair of states, or that take the worst pair. The oracle has the whole chain."""
    whole = Oracle.of(case.matrix.toarray(), case.continuous, flint.ctx.prec)
    length = float(rng.uniform(1, 50) / _clock(case)) if case.continuous else int(rng.integers(1, 50))
    deviation, laws = rounded(whole.deviation), rounded(whole.after(length))
    distances, size = np.abs(laws - case.law).sum(axis=1) / 2, np.abs(deviation).max()
    if size < 1e290:
        yield question("deviation_matrix", lambda c: c.deviation_matrix(), deviation, size)
    yield _chances("tv_distance", lambda c: c.tv_distance(length), distances.max())
    yield _chances("beta_mixing", lambda c: c.beta_mixing(length), case.law @ distances)
    yield _chances("phi_mixing", lambda c: c.phi_mixing(length), distances[whole.recurrent].max())
    farthest = np.abs(laws[:, None] - laws).sum(axis=2).max() / 2
    yield _chances("dobrushin_coefficient", lambda c: c.dobrushin_coefficient(length), farthest)
    yield _chances("minorization", lambda c: c.minorization(steps=length).epsilon, laws.min(axis=0).sum())
    if not whole.recurrent.all():
        transient = ~whole.recurrent
        visits = rounded(whole.total(transient, whole.identity))[np.ix_(transient, transient)]
        yield _times("visit_matrix", lambda c: c.visit_matrix(), visits, True)
    elif case.law.min() > 1e-140 and size < 1e140:
        yield question("rho_mixing", lambda c: c.rho_mixing(length), whole.correlation(length), 1, 1e-14)
        fundamental = deviation + case.law
        yield question(
            "fundamental_matrix", lambda c: c.fundamental_matrix(), fundamental, max(size, np.abs(fundamental).max())
        )
        yield question("kemeny_constant", lambda c: c.kemeny_constant(), rounded(whole.deviation.trace()))
        times = rounded((whole.deviation.diagonal() - whole.deviation) / whole.law)
        yield question("passage_times", lambda c: c.passage_times(), times)
        yield from _about_bounds(case, length, laws, distances)


def _holds(name, ask):
    """A question whose answer is a list of pairs, in each of which the first is at most the second."""

    def error(pairs):
        return max(float(np.max((low - high) / (np.abs(high) + SLACK), initial=0)) for low, high in pairs)

    return Question(name, ask, error)


def _about_bounds(case, length, laws, distances):
    """Bounds must hold, and a value that comes with its witness must be that witness's."""
    law, (rows, columns, weights) = case.law, _moves(case)

    def cheeger(chain):
        found, gap = chain.cheeger(), np.sort(case.rates.real)[1]
        inside = np.isin(np.arange(case.n), found.bottleneck)
        ratio = (law[rows] * weights)[inside[rows] & ~inside[columns]].sum() / law[inside].sum()
        return [
            (found.upper / ratio, 1),
            (ratio / found.upper, 1),
            (found.gap_lower / gap, 1),
            (gap / found.gap_upper, 1),
        ]

    def alpha(chain):
        found = chain.alpha_mixing(length)
        past, future = (np.isin(np.arange(case.n), event) for event in (found.past, found.future))
        value = abs(law[past] @ (laws - law)[np.ix_(past, future)].sum(axis=1))
        return [(found.lower, value), (value, found.lower), (value, found.upper)]

    def bounds(chain):
        return [(distances.max(), bound) for bound in chain.convergence_bounds([length]).bounds.values()]

    if case.rates is not None:
        yield _holds("cheeger", cheeger)
    yield _holds("alpha_mixing", alpha)
    if case.continuous or case.matrix.diagonal().any():
        yield _holds("convergence_bounds", bounds)


def questions(case, seed):
    """Every question that what is known of the chain can settle."""
    rng, has_core, is_stored = np.random.default_rng(seed), case.core is not None, case.power == 1
    topics = {
        about_the_law: case.law is not None,
        about_the_planted_solution: case.planted is not None,
        about_the_spectrum: case.rates is not None,
        about_averages: has_core,
        about_passage: has_core,
        about_runs: has_core,
        about_correlation: has_core and is_stored and case.rates is not None and case.law.min() > 1e-250,
        about_coupling: has_core and not case.continuous and case.n <= 6,
        about_derivatives: has_core
        and is_stored
        and case.n <= 20_000
        and (case.continuous or case.matrix.diagonal().all()),
    }
    with flint.ctx.workprec(case.core.bits if has_core else 53):
        found = [asked for topic, applies in topics.items() if applies for asked in topic(case, rng)]
    if has_core and is_stored and case.n <= 130:
        bits = case.core.bits if case.n <= 12 else case.core.bits - 1200  # leave out those that only zeros need
        if bits * case.n**3 < 1.5e9:
            with flint.ctx.workprec(bits):
                found += about_all_pairs(case, rng)
    return found
