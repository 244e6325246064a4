"""What the filter reads, keeps and returns."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoreline.arrays import Bools, Floats, Ints
from scoreline.compiled import in_place_kernel

Records = NDArray[Any]
"""An array with named columns. One element's columns can be read as attributes."""


def _record(**columns: type) -> np.dtype[Any]:
    """The dtype of a record with these columns, which can be read as attributes."""
    return np.dtype((np.record, list(columns.items())))


SLOT = _record(owner=int, offset=int, lead_column=int, total_column=int)
"""One of the states that every row reads. It lies `offset` places after the first state of the
row's `owner`. Two columns of the row's covariates hold its weights in the lead and the total."""

EVENT = _record(
    time=float,
    action=int,
    rule=int,
    target=int,
    count=int,
    stride=int,
    scale_block=int,
    first_term=int,
    end_term=int,
    share=float,
    constant=float,
)
"""An `Action` on `count` target states, which lie `stride` apart from the place `target` on.

Its sum is made of the terms from `first_term` to before `end_term`. Its rule's numbers are in units
of the scale of `scale_block`. Its value is `share` times the rule's shift, plus `constant`.
"""

TERM = _record(place=int, weight=float)
"""One term of an event's weighted sum of states."""

RULE = _record(keep=float, shift=float, variance=float, precision=float)
"""The numbers in an `Action`'s equation."""


class Action(IntEnum):
    """What an event does to a target state x, given its sum s and a noise e ~ N(0, variance)."""

    FADE = 0
    """x ← keep · x + shift + e."""
    REPLACE = 1
    """x ← s + e, combined with a prior N(0, 1 / precision), plus the event's value.

    The mean of s passes to x whole, but only the share `keep` of its error does.
    """
    SUBTRACT = 2
    """x ← x - s."""
    OBSERVE = 3
    """A Kalman update on seeing that s + e + N(0, 1 / precision) equals the event's value."""
    RESCALE = 4
    """The block's scale is estimated afresh, from the mean square of `count` sums."""


class Events(NamedTuple):
    """Changes to the states in time order. Each is made before the rows of its time are predicted.

    `schedule` holds each `EVENT`, `terms` each `TERM` of their sums, and `rules` a `RULE` for each
    rule number and kind of target state.
    """

    schedule: Records
    terms: Records
    rules: Records


class Observations(NamedTuple):
    """The rows of data, in time order."""

    time: Floats
    places: Ints
    """Rows × owners: the place of each owner's first state."""
    covariates: Floats
    offsets: Floats
    """Rows × 2: what is added to every channel's lead and total."""
    counts: Floats
    """Rows × two for each channel. NaN is missing."""


class Process(NamedTuple):
    """How the states move, and how a row observes them."""

    slots: Records
    """A `SLOT` for each state that a row reads."""
    loadings: Floats
    """Slots × channels: the factor on the slot's weights in each channel."""
    drift: Floats
    """By kind of state: the variance that it gains in a unit of time."""
    decay: Floats
    """By kind of state: the rate at which it reverts to zero."""
    noise: Floats
    """The covariance of a row's Pearson residuals."""
    outlier: float
    """The Pearson residual near which a count's influence levels off."""
    in_difference: Bools
    """By kind of state: whether it counts in the covariate of `difference_column`."""
    difference_column: int
    """The filter overwrites this covariate with the mean lead of the kinds `in_difference`, so
    that a state which has it for a weight learns a slope on that lead."""
    fast_kind: int
    """Each block learns its volatility from its states of this kind."""
    volatility_sd: float
    """The prior standard deviation of the log of a block's volatility."""
    watched: Bools
    """Sums × slots: the sums of states that the trace can report on."""


class FilterState(NamedTuple):
    """The normal distribution of the states.

    A place is a state's index. A block is a run of states, which is independent of other blocks.
    """

    mean: Floats
    time: Floats
    """By place: the time that the state was last brought up to."""
    covariances: Floats
    """Each block's covariance matrix, flattened, one after another."""
    scale: Floats
    """By block: a factor on the size of its states' steps and jumps."""
    volatility: Floats
    """By block: a further factor on the variance of its states' drift."""
    information: Floats
    """By block: the Fisher information so far about the log of its volatility."""
    kind: Ints
    """By place: the index of the state's kind, which sets how it drifts and decays."""
    block: Ints
    """By place: the block that holds the state."""
    start: Ints
    """Each block's first place, and then the number of places."""
    corner: Ints
    """Where each block's matrix begins in `covariances`."""

    @classmethod
    def zeros(cls, sizes: Ints, kind: Ints) -> "FilterState":
        """Blocks with `sizes` states in each, all at zero for certain. `kind` is by state."""
        blocks = len(sizes)
        start = np.append(0, sizes.cumsum())
        corner = np.append(0, np.cumsum(sizes**2))
        mean, time = np.zeros((2, start[-1]))
        scale, volatility = np.ones((2, blocks))
        information = np.zeros(blocks)
        block = np.arange(blocks).repeat(sizes)
        flat = np.zeros(corner[-1])
        return cls(mean, time, flat, scale, volatility, information, kind, block, start, corner)

    def resized(self, sizes: Ints, kind: Ints) -> "FilterState":
        """A copy whose blocks are cut or extended to `sizes` states. New states are zero.

        `sizes` may list further blocks after the present ones. `kind` is by state of the copy.
        """
        resized = self.zeros(sizes, kind)
        _copy_blocks(self, resized)
        return resized

    def covariance(self, first: Ints, second: Ints) -> Floats:
        """The covariances of pairs of states, from two arrays of their indices, which broadcast.

        States in different blocks have covariance zero.
        """
        block = self.block[first]
        start = self.start[block]
        size = self.start[block + 1] - start
        same_block = block == self.block[second]
        cell = (first - start) * size + (second - start) * same_block
        found: Floats = self.covariances[self.corner[block] + cell] * same_block
        return found


@in_place_kernel
def _copy_blocks(old: FilterState, new: FilterState) -> None:
    """Copy as much of each old block as there is room for in the new block of the same number."""
    for block in range(len(old.scale)):
        new.scale[block] = old.scale[block]
        new.volatility[block] = old.volatility[block]
        new.information[block] = old.information[block]
        old_start = old.start[block]
        new_start = new.start[block]
        old_size = old.start[block + 1] - old_start
        new_size = new.start[block + 1] - new_start
        size = min(old_size, new_size)
        for i in range(size):
            new.mean[new_start + i] = old.mean[old_start + i]
            new.time[new_start + i] = old.time[old_start + i]
            source = old.covariances[old.corner[block] + i * old_size :]
            target = new.covariances[new.corner[block] + i * new_size :]
            for j in range(size):
                target[j] = source[j]


class Trace(NamedTuple):
    """What the filter believed at each row."""

    mean: Floats
    """Rows × signals, as predicted from the rows of earlier times."""
    covariance: Floats
    """Rows × signals × signals, of that prediction."""
    sum_before: Floats
    """Rows × watched sums: the mean of each sum before the rows of that time were observed."""
    sum_after: Floats
    """Its mean after they were observed."""
    sum_variance: Floats
    """Its variance after they were observed."""

    def take(self, rows: slice | Ints) -> "Trace":
        """The trace of some rows."""
        return Trace(*(array[rows] for array in self))


class Workspace(NamedTuple):
    """What one step hands to the next, so that none allocates. `steps` explains the letters."""

    place: Ints
    """By term: the state that the signals in hand depend on."""
    weight: Floats
    """Terms × signals: the columns of H that are not zero."""
    mean: Floats
    """H m."""
    cross: Floats
    """H P, signals × places. It is filled in only where `reach` says so."""
    covariance: Floats
    """H P Hᵀ."""
    blocks: Ints
    """The blocks that hold the terms' states."""
    reach: Ints
    """By block: a bit for each signal that depends on its states."""
    chosen: Ints
    """A list of the counts that are present, or of the signals that reach a block."""
    noise_sd: Floats
    """By count that is present: the size of its noise, on the log scale."""
    system: Floats
    """A row of [A, v, F] for each count that is present."""
    score: Floats
    """Aᵀ F⁻¹ v."""
    precision: Floats
    """Aᵀ F⁻¹ A."""
    direction: Floats
    """The part of H m that comes from the states of the fast kind."""
    gain: Floats
    """The rows of `precision` · H P for the signals that reach one block."""
