"""Benchmarks of one visit and two treatments, in which both true means are known."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

TREATMENTS = ["control", "treated"]
# Later replications of IHDP and ACIC are kept for a final check.
REPLICATIONS = range(5)


@dataclass(frozen=True)
class Problem:
    """Higher is better. `truth` has a row for each of `test`, and a column for each treatment."""

    train: pd.DataFrame
    test: pd.DataFrame
    truth: np.ndarray

    def first(self, questions: int) -> "Problem":
        return Problem(self.train, self.test.iloc[:questions], self.truth[:questions])


def split(features: pd.DataFrame, arm: np.ndarray, outcome: np.ndarray, truth: np.ndarray, test: np.ndarray) -> Problem:
    records = features.assign(treatment=np.array(TREATMENTS)[arm], outcome=outcome)
    return Problem(records.drop(index=test), features.iloc[test], truth[test])


def ihdp(data: Path, replication: int) -> Problem:
    """Hill (2011), with the 672 / 75 split of Shalit et al. (2017)."""
    rows = np.loadtxt(data / f"ihdp/ihdp_npci_{replication + 1}.csv", delimiter=",")
    test = np.array(json.loads((data / "ihdp/test_rows.json").read_text())[str(replication + 1)])
    return split(numbered(rows[:, 5:]), rows[:, 0].astype(int), rows[:, 1], rows[:, 3:5], test)


def acic(data: Path, replication: int) -> Problem:
    """ACIC 2016 (Dorie et al., 2019): causallib's instances, split 4,321 / 481."""
    features = pd.read_csv(data / "acic2016/x.csv")
    rows = pd.read_csv(data / f"acic2016/zymu_{replication + 1}.csv")
    order = np.random.default_rng(42 + replication).permutation(len(rows))
    cut = int(0.9 * len(rows))
    outcome, truth = np.where(rows.z, rows.y1, rows.y0), rows[["mu0", "mu1"]].to_numpy()
    problem = split(features, rows.z.to_numpy(), outcome, truth, order[cut:])
    return Problem(problem.train.loc[order[:cut]], problem.test, problem.truth)


def nie_wager(setup: str, replication: int, patients: int = 1_000) -> Problem:
    """Nie and Wager (2021), setups A to D, with 12 features and unit noise. As many patients again are held out."""
    rng, rows = np.random.default_rng([ord(setup), replication]), 2 * patients
    x = rng.random((rows, 12)) if setup == "A" else rng.normal(size=(rows, 12))
    prognosis, propensity, effect = nie_wager_surfaces(setup, x)
    truth = np.c_[prognosis - effect / 2, prognosis + effect / 2]
    arm = (rng.random(rows) < propensity).astype(int)
    outcome = truth[np.arange(rows), arm] + rng.normal(size=rows)
    return split(numbered(x), arm, outcome, truth, np.arange(patients, rows))


def nie_wager_surfaces(setup: str, x: np.ndarray) -> tuple[np.ndarray, np.ndarray | float, np.ndarray | float]:
    """The prognosis, the propensity and the effect."""
    x1, x2, x3, x4, x5 = x.T[:5]
    if setup == "A":
        wave = np.sin(np.pi * x1 * x2)
        return wave + 2 * (x3 - 0.5) ** 2 + x4 + 0.5 * x5, wave.clip(0.1, 0.9), (x1 + x2) / 2
    if setup == "B":
        return np.maximum(0, np.maximum(x1 + x2, x3)) + np.maximum(0, x4 + x5), 0.5, x1 + np.logaddexp(0, x2)
    if setup == "C":
        return 2 * np.logaddexp(0, x1 + x2 + x3), 1 / (1 + np.exp(x2 + x3)), 1.0
    first, second = np.maximum(x1 + x2 + x3, 0), np.maximum(x4 + x5, 0)
    return (first + second) / 2, 1 / (1 + np.exp(-x1) + np.exp(-x2)), first - second


def numbered(x: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x, columns=[f"x{column + 1}" for column in range(x.shape[1])])
