"""Lung tumours under chemotherapy and radiotherapy: Geng et al. (2017), with the constants of Lim et al. (2018)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import truncnorm

THERAPIES = ["none", "chemo", "radio", "chemo+radio"]
FEATURES = ["kind", "volume"]
DAYS = 60
FATAL_DIAMETER_CM = 13
CELLS_PER_CM3 = 5.8e8
# For stages I, II, IIIA, IIIB and IV: the mean and SD of the log diameter, the largest diameter, and the cases seen.
STAGES = np.array(
    [
        [1.72, 4.70, 5, 1432],
        [1.96, 1.63, 13, 128],
        [1.91, 9.40, 13, 1306],
        [2.76, 6.87, 13, 7248],
        [3.86, 8.82, 13, 12840],
    ]
)


def sphere(diameter: float | np.ndarray) -> np.ndarray:
    return np.pi / 6 * np.asarray(diameter) ** 3


FATAL_VOLUME = float(sphere(FATAL_DIAMETER_CM))


@dataclass(frozen=True)
class Rates:
    """What is hidden about each patient, but for `kind`."""

    kind: np.ndarray
    growth: np.ndarray
    radio_kill: np.ndarray
    chemo_kill: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, patients: int) -> "Rates":
        covariance = 0.87 * 0.168 * 7.23e-3
        spread = [[0.168**2, covariance], [covariance, 7.23e-3**2]]
        pairs = rng.multivariate_normal([0.0398, 7e-5], spread, 10 * patients)
        alpha, growth = pairs[(pairs > 0).all(axis=1)][:patients].T
        kind = rng.integers(1, 4, patients)
        # A dose of 2 Gy in the linear-quadratic model, with beta a tenth of alpha.
        radio_kill = 2.4 * (alpha + 0.00398 * (kind == 1))
        return cls(kind, growth, radio_kill, rng.normal(0.028, 0.0007, patients) + 0.0028 * (kind == 3))

    def factors(self, volume: np.ndarray, drug_left: np.ndarray) -> np.ndarray:
        """Tomorrow's volume over today's, without noise, under each of `THERAPIES`."""
        untreated = 1 + self.growth * np.log(sphere(30) / volume) - self.chemo_kill * drug_left
        kills = [5 * chemo * self.chemo_kill + radio * self.radio_kill for radio in (0, 1) for chemo in (0, 1)]
        return untreated[:, None] - np.column_stack(kills)


def first_volumes(rng: np.random.Generator, patients: int) -> np.ndarray:
    cases = STAGES[:, 3]
    mean, sd, largest, _ = STAGES[rng.choice(len(STAGES), patients, p=cases / cases.sum())].T
    z = truncnorm.rvs((np.log(0.3) - mean) / sd, (np.log(largest) - mean) / sd, random_state=rng)
    return sphere(np.exp(mean + sd * z))


def cohort(rng: np.random.Generator, patients: int, confounding: int) -> pd.DataFrame:
    """A row a day until cure or death. The columns named in `THERAPIES` hold the true next volumes."""
    volume, rates = first_volumes(rng, patients), Rates.draw(rng, patients)
    everyone, drug_left, followed = np.arange(patients), np.zeros(patients), np.ones(patients, bool)
    diameters, days = [], []
    for day in range(DAYS - 1):
        diameters.append((volume * 6 / np.pi) ** (1 / 3))
        severity = np.mean(diameters[-15:], axis=0) / FATAL_DIAMETER_CM - 0.5
        chemo, radio = rng.random((2, patients)) < 1 / (1 + np.exp(-confounding * severity))
        arm, factors = chemo + 2 * radio, rates.factors(volume, drug_left)
        after = (volume * (factors[everyone, arm] + rng.normal(0, 0.01, patients))).clip(0, FATAL_VOLUME)
        after[rng.random(patients) < np.exp(-after * CELLS_PER_CM3)] = 0
        truth = pd.DataFrame((volume[:, None] * factors).clip(0, FATAL_VOLUME), columns=THERAPIES)
        seen = {"kind": [f"type{kind}" for kind in rates.kind], "volume": volume, "outcome": after}
        days.append(truth.assign(patient=everyone, time=day, treatment=np.array(THERAPIES)[arm], **seen)[followed])
        followed = followed & (after > 0) & (after < FATAL_VOLUME)
        volume, drug_left = np.where(followed, after, 1.0), (drug_left + 5 * chemo) / 2
    return pd.concat(days).sort_values(["patient", "time"], ignore_index=True)
