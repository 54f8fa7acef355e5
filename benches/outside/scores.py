"""A method's estimates for held-out patients, and how they compare with the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from harness.markdown import number
from outside.model import Document, options_by_name

SURE = 0.99
# Figures this close differ only by rounding.
TIE = 1e-9
CLAIMS_HEADER = ["90% intervals hold", f"Right when {SURE} sure", "Extrapolated"]
SCORE_HEADER = ["√PEHE", "Regret", *CLAIMS_HEADER, "CPU s"]


class Claims(NamedTuple):
    """None stands for a claim that the method does not make."""

    holds: float | None
    right_when_sure: np.ndarray | None
    extrapolated: float | None

    @classmethod
    def pooled(cls, runs: Sequence["Claims"]) -> "Claims":
        holds, right, flagged = zip(*runs, strict=True)
        return cls(combined(mean, holds), combined(np.concatenate, right), combined(mean, flagged))

    def cells(self) -> list[str]:
        """Under `CLAIMS_HEADER`."""
        holds, flagged = ("–" if share is None else f"{share:.3f}" for share in (self.holds, self.extrapolated))
        right = self.right_when_sure
        return [holds, "–" if right is None else f"{right.sum()} of {right.size}", flagged]


def combined(combine: Callable[[Any], Any], values: Sequence[object]) -> Any:
    return None if values[0] is None else combine(values)


class Score(NamedTuple):
    root_pehe: float
    regret: float
    claims: Claims
    cpu_seconds: float

    @classmethod
    def pooled(cls, runs: Sequence["Score"]) -> "Score":
        errors, regrets, claims, seconds = zip(*runs, strict=True)
        return cls(mean(errors), mean(regrets), Claims.pooled(claims), mean(seconds))

    def cells(self) -> list[str]:
        """Under `SCORE_HEADER`."""
        return [number(self.root_pehe), number(self.regret), *self.claims.cells(), number(self.cpu_seconds)]


@dataclass(frozen=True)
class Estimates:
    """Each has a row for each question and a column for each treatment."""

    mean: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    probability_best: np.ndarray | None = None
    extrapolated: np.ndarray | None = None

    @classmethod
    def of(cls, answers: list[Document], treatments: list[str]) -> "Estimates":
        def figures(option: Document) -> list[float]:
            flagged = option.get("extrapolated", False)
            return [option["expected_outcome"], *option["interval"], option["probability_best"], flagged]

        table = [[figures(options[name]) for name in treatments] for options in map(options_by_name, answers)]
        return cls(*np.array(table).transpose(2, 0, 1))

    @classmethod
    def of_draws(cls, draws: np.ndarray, goal: str) -> "Estimates":
        """From a posterior's (draws, questions, treatments). Treatments that tie in a draw share it."""
        low, high = np.quantile(draws, [0.05, 0.95], axis=0)
        best = shortfall(draws, goal) < TIE
        return cls(draws.mean(axis=0), low, high, (best / best.sum(axis=2, keepdims=True)).mean(axis=0))

    def claims(self, truth: np.ndarray, goal: str) -> Claims:
        """An option that ties for the best is right."""
        holds = None if self.low is None else float(np.mean((self.low <= truth) & (truth <= self.high)))
        best = shortfall(truth, goal) < TIE
        right = None if self.probability_best is None else best[self.probability_best >= SURE]
        return Claims(holds, right, None if self.extrapolated is None else float(self.extrapolated.mean()))

    def score(self, truth: np.ndarray, goal: str, cpu_seconds: float) -> Score:
        """Treatments that a method cannot tell apart are picked equally often."""
        picked = shortfall(self.mean, goal) < TIE
        regret = float(np.average(shortfall(truth, goal), axis=1, weights=picked).mean())
        return Score(root_pehe(self.mean, truth), regret, self.claims(truth, goal), cpu_seconds)


def shortfall(values: np.ndarray, goal: str) -> np.ndarray:
    """How much worse each treatment is than the best. Treatments are the last axis."""
    gains = values if goal == "maximize" else -values
    return gains.max(axis=-1, keepdims=True) - gains


def root_mean_square(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def root_pehe(estimated: np.ndarray, truth: np.ndarray) -> float:
    """The error of the individual effect, over all pairs of treatments."""
    errors, (one, other) = estimated - truth, np.triu_indices(truth.shape[1], 1)
    return root_mean_square(errors[:, one] - errors[:, other])
