"""Each arm's true survival in the four simulations of Cui, Kosorok, Sverdrup, Wager and Zhu (2023), in closed form."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammainc
from scipy.stats import norm, poisson

TREATED = np.array([0, 1])


class Survival(NamedTuple):
    """Each has a row for each patient and a column for each arm."""

    restricted_mean: np.ndarray
    # Of an event before the horizon. The records do not tell an event on the horizon from a later one.
    risk: np.ndarray

    @property
    def effect(self) -> np.ndarray:
        return self.restricted_mean[:, 1] - self.restricted_mean[:, 0]


def log_normal(location: np.ndarray, horizon: float) -> Survival:
    """The log of the time has an SD of 1."""
    z = np.log(horizon) - location
    return Survival(np.exp(location + 0.5) * norm.cdf(z - 1) + horizon * norm.sf(z), norm.cdf(z))


def weibull(rate: np.ndarray, horizon: float) -> Survival:
    """The cumulative hazard is the rate times the root of the time."""
    hazard = rate * np.sqrt(horizon)
    return Survival(2 * gammainc(2, hazard) / rate**2, -np.expm1(-hazard))


def counted(mean: np.ndarray, horizon: float) -> Survival:
    """The time is a Poisson count."""
    surviving = poisson.sf(np.arange(horizon), mean[..., None])
    return Survival(surviving.sum(axis=-1), 1 - surviving[..., -1])


def first(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> np.ndarray:
    low, root = x1 < 0.5, np.sqrt(x2)
    return -1.85 - 0.8 * low + 0.7 * root + 0.2 * x3 + (0.7 - 0.4 * low - 0.4 * root) * TREATED


class Simulation(NamedTuple):
    horizon: float
    distribution: Callable[[np.ndarray, float], Survival]
    # From the first three features. The other twelve are noise.
    parameter: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

    def truth(self, patients: pd.DataFrame) -> Survival:
        features = (patients[[name]].to_numpy() for name in ("x1", "x2", "x3"))
        return self.distribution(self.parameter(*features), self.horizon)


# By grf's names for them.
SIMULATIONS = {
    "type1": Simulation(1.5, log_normal, first),
    "type2": Simulation(2, weibull, lambda x1, x2, _: np.exp(x1 + (x2 - 0.5) * TREATED)),
    "type3": Simulation(15, counted, lambda x1, x2, x3: x2**2 + x3 + 6 + 2 * (np.sqrt(x1) - 0.3) * TREATED),
    "type4": Simulation(3, counted, lambda x1, x2, x3: x2 + x3 + np.maximum(0, x1 - 0.3) * TREATED),
}
