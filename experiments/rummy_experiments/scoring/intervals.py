"""A method's score, with an interval over both its training runs and the shuffles."""

import numpy as np
import scipy

from rummy_agents.stats import Floats, mean_interval

TRIMMED = 0.25  # from each end, for the interquartile mean
FEWEST_FOR_IQM = 5


def over_runs(results: Floats, jump: float) -> dict[str, float | None]:
    """`results` has a row for each run and a column for each shuffle.

    rliable (Agarwal et al., 2021) resamples the runs, which covers too seldom when they are few.
    So the runs get Student's t. All runs met the same shuffles, whose luck no spread between
    runs can show, and its half-width is added in quadrature.
    """
    runs, count = results.mean(axis=1), len(results)
    mean, of_shuffles = mean_interval(results.mean(axis=0), jump)
    of_runs = scipy.special.stdtrit(count - 1, 0.975) * runs.std(ddof=1) / np.sqrt(count)
    found = {"score": mean, "ci95": float(np.hypot(of_runs, of_shuffles))}
    if count < FEWEST_FOR_IQM:
        return {**found, "iqm": None, "iqm_ci95": None}
    # Tukey and McLaughlin's interval, in Yuen's form: the ends are drawn in to measure the spread.
    cut, ordered = int(TRIMMED * count), np.sort(runs)
    kept = ordered[cut : count - cut]
    squares = runs.clip(kept[0], kept[-1]).var() * count
    error = np.sqrt(squares / (len(kept) * (len(kept) - 1)))
    width = np.hypot(scipy.special.stdtrit(len(kept) - 1, 0.975) * error, of_shuffles)
    return {**found, "iqm": float(kept.mean()), "iqm_ci95": float(width)}
