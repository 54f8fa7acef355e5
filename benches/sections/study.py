"""What the sections share: sizes, seeds, and the way a regret is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.markdown import print_table
from harness.regimen import Regimen

ROUNDS = (6, 100)
# Apart from every training seed, so that the patients treated are new.
COHORT_SEED = 1000
LOGGED_PATIENTS = 10_000


@dataclass(frozen=True)
class Study:
    regimen: Regimen
    simulators: list[str]
    quick: bool
    training_seeds: int = 3
    rounds: tuple[int, int] = ROUNDS

    def patients(self, usual: int) -> int:
        return usual // 20 if self.quick else usual

    def seeds(self, usual: int) -> range:
        return range(1 if self.quick else usual)


@dataclass(frozen=True)
class Regret:
    """Mean cumulative regret and its standard error, at each of the rounds reported."""

    means: np.ndarray
    errors: np.ndarray

    @classmethod
    def of_patients(cls, cumulative: np.ndarray, rounds: Sequence[int] = ROUNDS) -> "Regret":
        reported = cumulative[np.subtract(rounds, 1)]
        return cls(reported.mean(1), reported.std(1, ddof=1) / np.sqrt(reported.shape[1]))

    @classmethod
    def of_result(cls, result: dict[str, Any], rounds: Sequence[int] = ROUNDS) -> "Regret":
        """From `regimen simulate`, which gives 95% intervals."""
        estimates = [result["cumulative_regret"][at - 1] for at in rounds]
        values, highs = (np.array([estimate[key] for estimate in estimates]) for key in ("value", "high"))
        return cls(values, (highs - values) / 1.96)

    @classmethod
    def pooled(cls, by_seed: Sequence["Regret"]) -> "Regret":
        """The error is that of the patients drawn. How the seeds differ is printed apart."""
        errors = np.linalg.norm([regret.errors for regret in by_seed], axis=0) / len(by_seed)
        return cls(np.mean([regret.means for regret in by_seed], 0), errors)

    def __str__(self) -> str:
        return " / ".join(f"{mean:.2f} ± {error:.2f}" for mean, error in zip(self.means, self.errors, strict=True))


# By policy, and then by simulator.
Regrets = dict[str, dict[str, Regret]]


def print_regrets(title: str, study: Study, regrets: Regrets) -> None:
    rows = ([policy, *by_simulator.values()] for policy, by_simulator in regrets.items())
    heading = f"{title}: cumulative regret ± standard error, rounds {study.rounds[0]} / {study.rounds[1]}"
    print_table(heading, ["Policy", *study.simulators], rows)
