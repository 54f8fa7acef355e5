"""A method's estimates for held-out patients, and how they compare with the truth."""

from dataclasses import dataclass

import numpy as np

from harness.markdown import number
from outside.model import Document, options_by_name

SURE = 0.99
CLAIMS_HEADER = ["90% intervals hold", f"Right when {SURE} sure", "Extrapolated"]


@dataclass(frozen=True)
class Estimates:
    """Each has a row for each question and a column for each treatment."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    probability_best: np.ndarray
    extrapolated: np.ndarray

    @classmethod
    def of(cls, answers: list[Document], treatments: list[str]) -> "Estimates":
        def figures(option: Document) -> list[float]:
            flagged = option.get("extrapolated", False)
            return [option["expected_outcome"], *option["interval"], option["probability_best"], flagged]

        table = [[figures(options[name]) for name in treatments] for options in map(options_by_name, answers)]
        return cls(*np.array(table).transpose(2, 0, 1))

    def claims(self, truth: np.ndarray, goal: str) -> list[str]:
        """The cells under `CLAIMS_HEADER`. An option that ties for the best is right."""
        holds = (self.low <= truth) & (truth <= self.high)
        best = truth.max(axis=1) if goal == "maximize" else truth.min(axis=1)
        right = (truth == best[:, None])[self.probability_best >= SURE]
        return [f"{holds.mean():.3f}", f"{right.sum()} of {right.size}", f"{self.extrapolated.mean():.3f}"]


def root_mean_square(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def root_pehe(mean: np.ndarray, truth: np.ndarray) -> str:
    """The error of the individual effect, for two treatments."""
    return number(root_mean_square(np.diff(mean - truth, axis=1)))
