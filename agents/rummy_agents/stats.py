"""The one interval formula: means and ratios, from independent observations in batches."""

from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on first use, which spares the workers
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """Values and the half-widths of their intervals: NaN with no data, infinite with one item."""

    value: Floats
    half_width: Floats


class Ratios:
    """Estimates sum(totals) / sum(counts) for several quantities at once, in constant memory.

    An observation is a row of totals and of counts, such as an agent's points in all seatings of
    a shuffle and its deals there. `jump` is about how far one unusual observation can lie from
    the rest.

    The interval is Student's t, by the delta method for a ratio, with two safeguards for data
    that is mostly one value, as when two agents rarely differ or a rate is near 0:

    - it widens by the Cornish-Fisher term for skew, and
    - it allows for a jump that is too rare to have been seen yet (the "rule of three").
    """

    def __init__(self, size: int, jump: ArrayLike) -> None:
        self._jump = np.broadcast_to(np.asarray(jump, np.float64), size)
        self.observations = np.zeros(size)  # those with a count above zero
        self._sums = {
            (total_power, count_power): np.zeros(size)
            for total_power in range(4)
            for count_power in range(4 - total_power)
            if total_power + count_power
        }

    def add(self, totals: ArrayLike, counts: ArrayLike = 1.0) -> None:
        """Take in observations, shaped (observations, size)."""
        x = np.asarray(totals, np.float64)
        n = np.broadcast_to(np.asarray(counts, np.float64), x.shape)
        self.observations += (n > 0).sum(axis=0)
        x_powers, n_powers = (1.0, x, x * x, x * x * x), (1.0, n, n * n, n * n * n)
        for (total_power, count_power), sums in self._sums.items():
            sums += np.sum(x_powers[total_power] * n_powers[count_power], axis=0)

    def add_to(self, quantities: ArrayLike, totals: ArrayLike, counts: ArrayLike) -> None:
        """Take in observations that are each of one quantity, as when there are thousands."""
        x, n = np.asarray(totals, np.float64), np.asarray(counts, np.float64)
        at, size = np.asarray(quantities, np.int64), len(self.observations)
        self.observations += np.bincount(at, n > 0, size)
        for (total_power, count_power), sums in self._sums.items():
            sums += np.bincount(at, x**total_power * n**count_power, size)

    @property
    def totals(self) -> Floats:
        return self._sums[1, 0]

    @property
    def counts(self) -> Floats:
        return self._sums[0, 1]

    def estimate(self, alpha: float = 0.05) -> Estimate:
        """The ratios, with intervals that miss the truth with a probability of about `alpha`."""
        sums, n = self._sums, self.observations
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self.totals / self.counts
            # Sums of the squares and cubes of the residuals, total - ratio * count.
            squares = sums[2, 0] - 2 * ratio * sums[1, 1] + ratio**2 * sums[0, 2]
            cubes = (
                sums[3, 0]
                - 3 * ratio * sums[2, 1]
                + 3 * ratio**2 * sums[1, 2]
                - ratio**3 * sums[0, 3]
            )
            varies = squares > 1e-9 * sums[2, 0]  # anything less is rounding
            error = np.sqrt(np.where(varies, squares, 0) * n / (n - 1)) / self.counts
            skew = np.where(varies, np.minimum(np.abs(cubes) / squares**1.5, 1), 0)
            z = scipy.special.ndtri(1 - alpha / 2)
            seen = error * (
                scipy.special.stdtrit(n - 1, 1 - alpha / 2) + skew * (2 * z * z + 1) / 6
            )
            half_width = np.maximum(seen, unseen_effect(self._jump, error * np.sqrt(n), n, alpha))
        return Estimate(ratio, np.where(n > 1, half_width, np.where(n == 1, np.inf, np.nan)))


def mean_interval(totals: ArrayLike, jump: float, counts: ArrayLike = 1.0) -> tuple[float, float]:
    """`Ratios` for one quantity: its value, and the half-width of its 95% interval."""
    ratios = Ratios(1, jump)
    ratios.add(np.reshape(totals, (-1, 1)), np.reshape(counts, (-1, 1)))
    found = ratios.estimate()
    return float(found.value[0]), float(found.half_width[0])


def unseen_effect(
    jump: ArrayLike, deviation: Floats, observations: ArrayLike, alpha: float = 0.05
) -> Floats:
    """How far a mean can be moved by a jump that none of the observations happened to show.

    Only the part beyond two standard deviations counts, since the t interval has the rest.
    """
    probability = 1 - (alpha / 2) ** (1 / np.asarray(observations, np.float64))
    return np.asarray(np.maximum(np.asarray(jump) - 2 * deviation, 0) * probability)
