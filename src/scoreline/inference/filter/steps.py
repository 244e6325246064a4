"""The filter's steps.

The states are x ~ N(m, P), and the signals in hand are s = H x. Each count of a row is replaced by
a normal observation of its log mean, so together they are z = A s + N(0, R). Their innovation
v = z - A H m has the covariance F = A H P Hᵀ Aᵀ + R = L Lᵀ, and the Kalman update is

    m ← m + (H P)ᵀ · score,             score = Aᵀ F⁻¹ v
    P ← P - (H P)ᵀ · precision · H P,   precision = Aᵀ F⁻¹ A
"""

import math
from typing import Any

from scoreline.arrays import Floats, Ints
from scoreline.compiled import in_place_kernel, inner_kernel
from scoreline.inference.filter.state import (
    Action,
    Events,
    FilterState,
    Observations,
    Process,
    Trace,
    Workspace,
)

# Names for the kernels' flags. A constant passed by keyword would compile its callee again.
_ADD = _OBSERVING = _AFTER_UPDATE = True
_OVERWRITE = _PREDICTING = _BEFORE_UPDATE = False


@in_place_kernel
def run(
    rows: Observations,
    process: Process,
    events: Events,
    state: FilterState,
    work: Workspace,
    trace: Trace,
) -> None:
    """Run the Kalman filter over the rows (matches), changing `state` and filling in `trace`.

    For each time it applies the events that are due, predicts all that time's rows, and then
    updates on each one's counts. `work` is scratch space.
    """
    schedule = events.schedule
    signals = len(work.mean)
    first = event = 0
    while True:
        now = rows.time[first] if first < len(rows.time) else math.inf
        while event < len(schedule) and schedule[event].time <= now:
            _apply(schedule[event], events, process, state, work)
            event += 1
        if now == math.inf:
            return
        end = first
        while end < len(rows.time) and rows.time[end] == now:
            _predict(rows, end, process, state, work, trace)
            end += 1
        for row in range(first, end):
            terms = _gather(rows, row, process, work, signals, _OBSERVING)
            blocks = _project(state, work, terms, signals)
            present = _innovations(rows, row, process, work)
            _solve(work, present, signals)
            _learn_volatility(state, process, work, terms)
            _update(state, work, blocks, signals)
        for row in range(first, end):
            _watch(rows, row, process, state, work, trace, _AFTER_UPDATE)
        first = end


@inner_kernel
def _predict(
    rows: Observations,
    row: int,
    process: Process,
    state: FilterState,
    work: Workspace,
    trace: Trace,
) -> None:
    """Bring a row's states up to its time, and record the mean and covariance of its signals.

    The signals are half the difference (lead) and the mean (total) of each pair of log rates. It
    also sets the covariate at `difference_column` to the part of the lead that is due to the sides'
    strengths, so that another state can be a slope on that.
    """
    covariates = rows.covariates[row]
    # States with a zero covariate are skipped, so this placeholder gets that slope advanced too.
    covariates[process.difference_column] = 1.0
    difference = 0.0
    for slot in process.slots:
        lead_weight = covariates[slot.lead_column]
        if lead_weight != 0.0 or covariates[slot.total_column] != 0.0:
            place = _place(rows, row, slot)
            _advance(state, process, place, rows.time[row])
            difference += process.in_difference[state.kind[place]] * lead_weight * state.mean[place]
    covariates[process.difference_column] = difference

    signals = len(trace.mean[row])
    terms = _gather(rows, row, process, work, signals, _PREDICTING)
    _project(state, work, terms, signals)
    for i in range(signals):
        trace.mean[row, i] = work.mean[i] + rows.offsets[row, i % 2]
        for j in range(signals):
            trace.covariance[row, i, j] = work.covariance[i, j]
    _watch(rows, row, process, state, work, trace, _BEFORE_UPDATE)


@inner_kernel
def _advance(state: FilterState, process: Process, place: int, now: float) -> None:
    """An Ornstein-Uhlenbeck step over the time t since the state last moved.

    keep = exp(-decay · t), and the step's variance is drift · (1 - keep²) / (2 · decay), or without
    decay drift · t. States move independently, so the others can wait until a row reads them.
    """
    elapsed = now - state.time[place]
    if elapsed > 0.0:
        state.time[place] = now
        kind = state.kind[place]
        decay = process.decay[kind]
        keep = 1.0
        if decay > 0.0:
            keep = math.exp(-decay * elapsed)
            elapsed = (1.0 - keep * keep) / (2.0 * decay)
        block = state.block[place]
        drift = process.drift[kind] * state.scale[block] ** 2 * state.volatility[block]
        _fade(state, place, keep, 0.0, drift * elapsed)


@inner_kernel
def _fade(state: FilterState, place: int, keep: float, shift: float, variance: float) -> None:
    """x ← keep · x + shift + N(0, variance), for the state at one place."""
    if keep != 1.0:
        _multiply(state.covariances[_row(state, place)], keep)
        _multiply(state.covariances[_column(state, place)], keep)
    state.mean[place] = keep * state.mean[place] + shift
    state.covariances[_cell(state, place, place)] += variance


@inner_kernel
def _gather(
    rows: Observations, row: int, process: Process, work: Workspace, signals: int, observing: bool
) -> int:
    """List the states that a row reads, with their weights in its signals. Returns how many.

    Their indices go in `work.place` and the weights in `work.weight`, which together are the
    observation matrix H. Each channel (a pair of counts, such as goals or shots) has two signals:
    half the difference of its log rates, and their mean.

    When `observing`, a channel with both counts missing gets zero weights, which saves work.
    """
    covariates = rows.covariates[row]
    counts = rows.counts[row]
    terms = 0
    for number, slot in enumerate(process.slots):
        lead_weight = covariates[slot.lead_column]
        total_weight = covariates[slot.total_column]
        if lead_weight != 0.0 or total_weight != 0.0:
            work.place[terms] = _place(rows, row, slot)
            for i in range(0, signals, 2):
                absent = observing and math.isnan(counts[i]) and math.isnan(counts[i + 1])
                loading = 0.0 if absent else process.loadings[number, i // 2]
                work.weight[terms, i] = lead_weight * loading
                work.weight[terms, i + 1] = total_weight * loading
            terms += 1
    return terms


@inner_kernel
def _project(state: FilterState, work: Workspace, terms: int, signals: int) -> int:
    """Compute the mean H m and covariance H P Hᵀ of the signals H x, and also H P, in `work`.

    The states x are N(m, P), with P block-diagonal. H is given by the first `terms` state indices
    in `work.place` and their weights. It lists the blocks of those states in `work.blocks`, and
    returns how many they are. Bit i of `work.reach[block]` is set if signal i depends on the block.
    """
    _clear(work.mean)
    for i in range(signals):
        _clear(work.covariance[i])
    places = work.place[:terms]
    unlisted = -1
    for place in places:
        work.reach[state.block[place]] = unlisted
    blocks = 0
    for term, place in enumerate(places):
        block = state.block[place]
        if work.reach[block] == unlisted:
            work.reach[block] = 0
            work.blocks[blocks] = block
            blocks += 1
        row_of_p = state.covariances[_row(state, place)]
        for i in range(signals):
            weight = work.weight[term, i]
            if weight != 0.0:
                work.mean[i] += weight * state.mean[place]
                cross = work.cross[i, state.start[block] :]
                # The first term overwrites what an earlier row left, so nothing needs clearing.
                _add_multiple(cross, weight, row_of_p, _reaches(work, i, block))
                work.reach[block] |= 1 << i
    for term, place in enumerate(places):
        for i in range(signals):
            if _reaches(work, i, state.block[place]):
                for j in range(signals):
                    work.covariance[i, j] += work.cross[i, place] * work.weight[term, j]
    return blocks


@inner_kernel
def _linearise(
    count: float, mean: float, variance: float, dispersion: float, outlier: float
) -> tuple[float, float]:
    """Turn a count y, whose log rate is N(mean, variance), into a normal observation of that.

    A wild count is first drawn towards its prediction. The log link is then linearised at the
    posterior given y alone: Newton's method finds the shift d of the log rate that solves
    d = variance · (y - E[rate]) / dispersion. Returns the observation's innovation,
    d + y / E[rate] - 1, and the size of its noise, 1 / √E[rate].
    """
    pull = variance / dispersion
    shift = 0.0
    rate = expected = math.exp(mean)
    excess = (count - rate) / outlier
    count_variance = rate * (dispersion + variance * rate)
    # This soft clip keeps the Pearson residual within ±`outlier`.
    count = rate + (count - rate) / math.sqrt(1.0 + excess * excess / count_variance)
    for _ in range(30):
        step = min((pull * (count - expected) - shift) / (1.0 + pull * expected), 1.0)
        shift += step
        # A lognormal's mean, at the log rate's approximate posterior variance.
        expected = rate * math.exp(shift + 0.5 * variance / (1.0 + pull * expected))
        if abs(step) < 0.1:
            break
    return shift + count / expected - 1.0, 1.0 / math.sqrt(expected)


@inner_kernel
def _signals_of(column: int) -> tuple[int, int, float]:
    """For a column of the counts: the indices of its two signals, and the first one's sign.

    Columns alternate home and away. A count's log mean is total + sign · lead, where the lead is
    half the difference of the pair's log means and the total is their mean.
    """
    side = column % 2
    lead = column - side
    return lead, lead + 1, 1.0 - 2.0 * side


@inner_kernel
def _innovations(rows: Observations, row: int, process: Process, work: Workspace) -> int:
    """Set up the Kalman update for a row's counts that are present. Returns how many those are.

    Each count becomes a normal observation of its log mean, and gets a row [A, v, F] of
    `work.system`. A holds its weights on the signals, v is its innovation (observed minus
    predicted), and F is the innovations' covariance, of which only the upper triangle is filled in.
    """
    covariance = work.covariance
    signals = len(work.mean)
    present = 0
    for column, count in enumerate(rows.counts[row]):
        if math.isnan(count):
            continue
        lead, total, sign = _signals_of(column)
        mean = work.mean[total] + rows.offsets[row, total % 2]
        mean += sign * (work.mean[lead] + rows.offsets[row, lead % 2])
        variance = covariance[lead, lead] + covariance[total, total]
        variance += 2.0 * sign * covariance[lead, total]
        equation = work.system[present]
        _clear(equation)
        equation[lead] = sign
        equation[total] = 1.0
        equation[signals], work.noise_sd[present] = _linearise(
            count, mean, variance, process.noise[column, column], process.outlier
        )
        work.chosen[present] = column
        for earlier, other in enumerate(work.chosen[: present + 1]):
            its_lead, its_total, its_sign = _signals_of(other)
            entry = process.noise[column, other] * work.noise_sd[present] * work.noise_sd[earlier]
            entry += covariance[total, its_total] + sign * covariance[lead, its_total]
            entry += its_sign * (covariance[total, its_lead] + sign * covariance[lead, its_lead])
            work.system[earlier, signals + 1 + present] = entry
        present += 1
    return present


@inner_kernel
def _solve(work: Workspace, present: int, signals: int) -> None:
    """Set `work.score` to Aᵀ F⁻¹ v and `work.precision` to Aᵀ F⁻¹ A, for the Kalman update.

    The first `present` rows of `work.system` are [A, v, F]: each observation's weights on the
    signals, its innovation, and the innovations' covariance F = L Lᵀ. Cholesky's elimination turns
    those into [W, r, Lᵀ], with W = L⁻¹A and r = L⁻¹v. The score is then Wᵀr, and the precision is
    WᵀW.
    """
    system = work.system
    first_of_f = signals + 1
    for k in range(present):
        pivot = system[k, : first_of_f + present]
        _multiply(pivot, 1.0 / math.sqrt(pivot[first_of_f + k]))
        for later in range(k + 1, present):
            _add_multiple(system[later], -pivot[first_of_f + later], pivot, _ADD)
    for i in range(signals):
        work.score[i] = 0.0
        _clear(work.precision[i])
        for k in range(present):
            work.score[i] += system[k, i] * system[k, signals]
            _add_multiple(work.precision[i], system[k, i], system[k, :signals], _ADD)


@inner_kernel
def _learn_volatility(state: FilterState, process: Process, work: Workspace, terms: int) -> None:
    """One step of recursive Fisher scoring for a block's volatility, a factor on its drift.

    Let g be the part of the row's predicted signals that comes from the fast states (the clubs'
    form). If those move faster than assumed, the innovations tend to follow g. So the log
    volatility rises by gᵀ · score over the information so far, to which this row adds gᵀ ·
    precision · g. A row counts only if its fast states share a block.
    """
    direction = work.direction
    signals = len(direction)
    _clear(direction)
    block = -1
    same_block = False
    for term, place in enumerate(work.place[:terms]):
        if state.kind[place] == process.fast_kind:
            same_block = block == state.block[place]
            block = state.block[place]
            _add_multiple(direction, state.mean[place], work.weight[term], _ADD)
    if same_block:
        slope = 0.0
        for i in range(signals):
            slope += direction[i] * work.score[i]
            for j in range(signals):
                state.information[block] += direction[i] * work.precision[i, j] * direction[j]
        step = slope / (process.volatility_sd**-2 + state.information[block])
        state.volatility[block] *= math.exp(step)


@inner_kernel
def _update(state: FilterState, work: Workspace, blocks: int, signals: int) -> None:
    """The Kalman update of the states' mean m and covariance P, one block of states at a time.

    m ← m + (H P)ᵀ · score, and P ← P - (H P)ᵀ · gain, where gain = precision · H P and H P is
    `work.cross`. It visits the first `blocks` of `work.blocks`, and in each uses only the `rank`
    signals that depend on the block.
    """
    for block in work.blocks[:blocks]:
        places = slice(state.start[block], state.start[block + 1])
        rank = 0
        for i in range(signals):
            if _reaches(work, i, block):
                work.chosen[rank] = i
                rank += 1
        for a, i in enumerate(work.chosen[:rank]):
            for b, j in enumerate(work.chosen[:rank]):
                _add_multiple(work.gain[a], work.precision[i, j], work.cross[j, places], b > 0)
            _add_multiple(state.mean[places], work.score[i], work.cross[i, places], _ADD)
        _reduce_covariance(state, work, block, rank)


@inner_kernel
def _reduce_covariance(state: FilterState, work: Workspace, block: int, rank: int) -> None:
    """P ← P - (H P)ᵀ · gain in one block, for the `rank` signals that `work.chosen` lists.

    Most of the filter's time goes here. So each sweep over P takes three signals, and two rows of P
    that share each load of the gains. If fewer signals are left, the spare ones get factors of 0.
    """
    start = state.start[block]
    size = state.start[block + 1] - start
    matrix = state.covariances[state.corner[block] :]
    for a in range(0, rank, 3):
        has_second = a + 1 < rank
        has_third = a + 2 < rank
        cross1 = work.cross[work.chosen[a], start:]
        cross2 = work.cross[work.chosen[a + has_second], start:]
        cross3 = work.cross[work.chosen[a + 2 * has_third], start:]
        gain1 = work.gain[a]
        gain2 = work.gain[a + has_second]
        gain3 = work.gain[a + 2 * has_third]
        for i in range(0, size, 2):
            upper = matrix[i * size :]
            lower = upper[size:]
            u1 = cross1[i]
            u2 = has_second * cross2[i]
            u3 = has_third * cross3[i]
            if i + 1 == size:
                for k in range(size):
                    upper[k] -= u1 * gain1[k] + u2 * gain2[k] + u3 * gain3[k]
                break
            l1 = cross1[i + 1]
            l2 = has_second * cross2[i + 1]
            l3 = has_third * cross3[i + 1]
            if has_second:
                for k in range(size):
                    g1 = gain1[k]
                    g2 = gain2[k]
                    g3 = gain3[k]
                    upper[k] -= u1 * g1 + u2 * g2 + u3 * g3
                    lower[k] -= l1 * g1 + l2 * g2 + l3 * g3
            else:
                for k in range(size):
                    g1 = gain1[k]
                    upper[k] -= u1 * g1
                    lower[k] -= l1 * g1


@inner_kernel
def _watch(
    rows: Observations,
    row: int,
    process: Process,
    state: FilterState,
    work: Workspace,
    trace: Trace,
    after: bool,
) -> None:
    """Record in the trace the sums of a row's states that `process.watched` lists.

    Such a sum is, for example, a club's rating. Before the row's update it records each sum's mean,
    and `after` it both the mean and the variance.
    """
    means = trace.sum_after[row] if after else trace.sum_before[row]
    for watched in range(len(means)):
        terms = 0
        mean = 0.0
        for number, slot in enumerate(process.slots):
            if process.watched[watched, number]:
                work.place[terms] = place = _place(rows, row, slot)
                mean += state.mean[place]
                terms += 1
        means[watched] = mean
        if after:
            trace.sum_variance[row, watched] = _variance_of_sum(state, work.place[:terms])


@inner_kernel
def _variance_of_sum(state: FilterState, places: Ints) -> float:
    """The variance of the sum of the states at these indices. Blocks are independent."""
    variance = 0.0
    for place in places:
        for other in places:
            if state.block[place] == state.block[other]:
                variance += state.covariances[_cell(state, place, other)]
    return variance


@inner_kernel
def _apply(
    event: Any, events: Events, process: Process, state: FilterState, work: Workspace
) -> None:
    """Carry out one `EVENT`: a change to the states between matches, such as at a new season.

    The event has a weighted sum s of states, whose moments go in `work` as its only signal. Its
    action then shrinks the targets and adds noise (FADE), sets one from s (REPLACE), takes s from
    each (SUBTRACT), updates on a noisy value of s (OBSERVE), or estimates a block's scale afresh
    (RESCALE). `Action` has the equations.
    """
    now = event.time
    scale = state.scale[event.scale_block]
    terms = events.terms[event.first_term : event.end_term]
    for number, term in enumerate(terms):
        work.place[number] = term.place
        work.weight[number, 0] = term.weight
        _advance(state, process, term.place, now)
    signals = observations = 1
    blocks = _project(state, work, len(terms), signals)
    target = event.target
    targets = range(target, target + event.count * event.stride, event.stride)
    rules = events.rules[event.rule]
    rule = rules[state.kind[target]]
    if event.action == Action.FADE:
        for place in targets:
            rule = rules[state.kind[place]]
            _advance(state, process, place, now)
            state.time[place] = now
            _fade(state, place, rule.keep, rule.shift * scale, rule.variance * scale * scale)
    elif event.action == Action.REPLACE:
        shift = rule.shift * scale * event.share + event.constant
        noise = rule.variance * scale * scale
        precision = rule.precision / (scale * scale)
        _replace(state, work, blocks, target, rule.keep, shift, noise, precision)
        state.time[target] = now
    elif event.action == Action.SUBTRACT:
        _subtract(state, work, targets)
    elif event.action == Action.OBSERVE:
        noise = (rule.variance + 1.0 / rule.precision) * scale * scale
        innovation = rule.shift * scale * event.share + event.constant - work.mean[0]
        # One observation: its weight on s, its innovation, and the innovation's variance.
        equation = work.system[0]
        equation[0] = 1.0
        equation[1] = innovation
        equation[2] = work.covariance[0, 0] + noise
        _solve(work, observations, signals)
        _update(state, work, blocks, signals)
    else:
        places = work.place[: len(terms)]
        state.scale[event.scale_block] = _estimate_scale(state, places, event.count, rule)


@inner_kernel
def _replace(
    state: FilterState,
    work: Workspace,
    blocks: int,
    place: int,
    keep: float,
    shift: float,
    noise: float,
    precision: float,
) -> None:
    """Replace the state at index `place` by a sum s plus noise, shrunk to zero, plus the shift.

    s is the weighted sum of states whose moments are in `work`, and `keep` is the share of its
    error that passes to the new state. `noise` is a variance.

    Before shrinking it has the variance v = keep² · var(s) + noise. The prior N(0, 1 / precision)
    then leaves the share 1 / (1 + v · precision) of its mean, its variance and its covariances.
    """
    block = state.block[place]
    variance = keep * keep * work.covariance[0, 0] + noise
    share = 1.0 / (1.0 + variance * precision)
    # If s has no term in this block, the new state is independent of the block's others.
    covariance_factor = 0.0
    for other in work.blocks[:blocks]:
        covariance_factor += share * keep * (other == block)
    cross = work.cross[0, state.start[block] : state.start[block + 1]]
    _add_multiple(state.covariances[_row(state, place)], covariance_factor, cross, _OVERWRITE)
    _add_multiple(state.covariances[_column(state, place)], covariance_factor, cross, _OVERWRITE)
    state.mean[place] = share * work.mean[0] + shift
    state.covariances[_cell(state, place, place)] = share * variance


@inner_kernel
def _subtract(state: FilterState, work: Workspace, targets: range) -> None:
    """Subtract from each target state the weighted sum s = H x, whose moments are in `work`.

    The targets share one block with the states in s. With u marking the targets, the states and
    their covariance become x - u s and P - u H P - (H P)ᵀ uᵀ + var(s) u uᵀ.
    """
    block = state.block[targets.start]
    cross = work.cross[0, state.start[block] : state.start[block + 1]]
    for place in targets:
        state.mean[place] -= work.mean[0]
        _add_multiple(state.covariances[_row(state, place)], -1.0, cross, _ADD)
        _add_multiple(state.covariances[_column(state, place)], -1.0, cross, _ADD)
        for other in targets:
            state.covariances[_cell(state, place, other)] += work.covariance[0, 0]


@inner_kernel
def _estimate_scale(state: FilterState, places: Ints, sums: int, rule: Any) -> float:
    """How widely some sums of states spread, relative to the usual: an empirical Bayes estimate.

    `places` holds the indices of states of one block, in `sums` equal runs, and each run adds up to
    one sum s. Then scale² = (w + Σ E[s²] / u) / (w + sums). Here u, the rule's variance, is the
    mean square at a scale of 1, and w, its precision, is how many sums that prior counts for.
    """
    size = len(places) // sums
    squares = 0.0
    for number in range(len(places)):
        first = number - number % size
        for other in places[first : first + size]:
            squares += state.mean[places[number]] * state.mean[other]
            squares += state.covariances[_cell(state, places[number], other)]
    return math.sqrt((rule.precision + squares / rule.variance) / (rule.precision + sums))


@inner_kernel
def _place(rows: Observations, row: int, slot: Any) -> int:
    """The index of the state that a row reads in a `SLOT`, such as the home club's form.

    It is the index of the first state of its owner (here the home club), plus the slot's offset.
    """
    place: int = rows.places[row, slot.owner] + slot.offset
    return place


@inner_kernel
def _reaches(work: Workspace, signal: int, block: int) -> bool:
    """Whether this signal depends on a state of the block, by the bits that `_project` set."""
    return bool(work.reach[block] >> signal & 1)


@inner_kernel
def _cell(state: FilterState, place: int, other: int) -> int:
    """Where `state.covariances` holds the covariance of two states of one block."""
    cell: int = _row(state, place).start + other - state.start[state.block[place]]
    return cell


@inner_kernel
def _row(state: FilterState, place: int) -> slice:
    """Where `state.covariances` holds a state's row of its block's matrix."""
    block = state.block[place]
    start = state.start[block]
    size = state.start[block + 1] - start
    first = state.corner[block] + (place - start) * size
    return slice(first, first + size)


@inner_kernel
def _column(state: FilterState, place: int) -> slice:
    """Where `state.covariances` holds a state's column of its block's matrix."""
    block = state.block[place]
    start = state.start[block]
    size = state.start[block + 1] - start
    return slice(state.corner[block] + place - start, state.corner[block + 1], size)


@inner_kernel
def _clear(values: Floats) -> None:
    for k in range(len(values)):
        values[k] = 0.0


@inner_kernel
def _multiply(values: Floats, factor: float) -> None:
    for k in range(len(values)):
        values[k] *= factor


@inner_kernel
def _add_multiple(target: Floats, factor: float, source: Floats, accumulate: bool) -> None:
    """Add factor · source to the start of the target or, unless `accumulate`, overwrite that."""
    for k in range(len(source)):
        target[k] = (target[k] if accumulate else 0.0) + factor * source[k]
