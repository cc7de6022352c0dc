"""What a few seeds do and do not show, as the cells of a table."""

import math
from collections.abc import Sequence
from itertools import accumulate

import mpmath
import numpy as np


def interval(values: Sequence[float]) -> tuple[float, float] | None:
    """95% for the median: each seed falls below it as a coin falls heads. It takes six seeds."""
    n, ordered = len(values), sorted(values)
    tails = accumulate(math.comb(n, heads) / 2**n for heads in range(n))
    rank = sum(tail <= 0.025 for tail in tails)
    return (ordered[rank - 1], ordered[-rank]) if rank else None


def spread(values: Sequence[float], form: str = ".1f") -> list[str]:
    """The median, the range and the median's interval."""
    median, ends = f"{np.median(values):{form}}", interval(values)
    if len(values) == 1:
        return [median, "", ""]
    sure = f"{ends[0]:{form}} to {ends[1]:{form}}" if ends else "needs 6 seeds"
    return [median, f"{min(values):{form}} to {max(values):{form}}", sure]


def paired(ours: Sequence[float], theirs: Sequence[float], form: str = ".1f") -> str:
    """The mean difference, seed by seed, with Student's 95% interval."""
    gaps = np.subtract(ours, theirs)
    middle, freedom = gaps.mean(), len(gaps) - 1
    if not freedom:
        return f"{middle:+{form}}"

    def tails(t: float) -> float:
        """The chance that Student's t lies beyond plus or minus this."""
        return mpmath.betainc(freedom / 2, 0.5, 0, freedom / (freedom + t * t), regularized=True)

    t = float(mpmath.findroot(lambda t: tails(t) - 0.05, (1.9, 13), solver="bisect"))
    reach = t * gaps.std(ddof=1) / len(gaps) ** 0.5
    return f"{middle:+{form}} ({middle - reach:+{form}} to {middle + reach:+{form}})"
