"""Benchmarks in which each treatment's true mean is known."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from outside.model import Document, questions_with_history
from peers.cohort import draw

# Later replications of IHDP and ACIC are kept for a final check.
REPLICATIONS = range(5)


@dataclass(frozen=True)
class Problem:
    """`truth` has a row for each of `test`, and a column for each of `treatments`.

    Where patients have several visits, `test` is drawn from `visits`, and `train` has a `patient` and a `time`.
    """

    train: pd.DataFrame
    test: pd.DataFrame
    truth: np.ndarray
    treatments: list[str]
    goal: str = "maximize"
    visits: pd.DataFrame | None = None

    @property
    def features(self) -> list[str]:
        return list(self.test)

    def first(self, questions: int) -> "Problem":
        return replace(self, test=self.test.iloc[:questions], truth=self.truth[:questions])

    def questions(self) -> list[Document]:
        if self.visits is None:
            return [{"context": context} for context in self.test.to_dict("records")]
        return list(questions_with_history(self.visits, self.features, self.test.index))


def treatment_names(count: int) -> list[str]:
    return ["control", "treated"] if count == 2 else [f"t{arm}" for arm in range(count)]


def split(features: pd.DataFrame, arm: np.ndarray, outcome: np.ndarray, truth: np.ndarray, test: np.ndarray) -> Problem:
    treatments = treatment_names(truth.shape[1])
    records = features.assign(treatment=np.array(treatments)[arm], outcome=outcome)
    return Problem(records.drop(index=test), features.iloc[test], truth[test], treatments)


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
    return replace(problem, train=problem.train.loc[order[:cut]])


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


def hu(replication: int, patients: int = 4_000) -> Problem:
    """Hu, Gu, Lopez, Ji and Wisnivesky (2020), with the constants of their CIMTx 0.3.0 for its first scenario.

    Three treatments are given about 1:5:4, by ten confounders. The outcome is yes or no, and we take yes to be a harm.
    """
    rng, rows = np.random.default_rng([2020, replication]), 2 * patients
    x = np.c_[rng.normal(size=(rows, 5)), rng.choice(3, (rows, 5), p=[0.3, 0.3, 0.4])]
    propensity, truth = hu_surfaces(x)
    arm = draw(propensity, rng)
    outcome = (rng.random(rows) < truth[np.arange(rows), arm]).astype(int)
    return replace(split(numbered(x), arm, outcome, truth, np.arange(patients, rows)), goal="minimize")


def hu_surfaces(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each treatment's propensity, and its risk."""
    x1, x2, x3, x4, _, x6, x7, x8, x9, x10 = x.T
    of_choice = np.c_[x1**2, x2**2, x4**2, x1 * x2, x1 * x6, x4 * x8]
    first = x @ [0.2, 0.4, 0.3, 0.4, 0.1, 0.2, -0.8, -1.1, 0.5, 0.5] + of_choice @ [0.2, 0.3, 0.4, 0.8, 0.5, 0.4]
    second = x @ [0.5, 0.8, 0.6, 0.2, 0.25, 0.4, -1.2, -1.5, -0.3, 1.5] + of_choice @ [0.2, 0.7, 0.2, 0.25, 0.3, 0.6]
    of_risk = np.c_[x1**2, x2**2, x3**2, x1 * x7, x2 * x8, x6 * x9, x4**3, x10**2]
    linear = x @ [0.2, 0.3, -0.8, -0.5, 0.2, -1.2, 0.5, 0.5, 0.2, -0.2]
    log_odds = linear + of_risk @ [0.5, -1.1, -1.5, 0.1, -1.5, 0.2, 0.15, -0.1]
    propensity = softmax(np.c_[first - 1.3, second + 0.7, np.zeros(len(x))], axis=1)
    return propensity, expit(log_odds[:, None] + [0.08, 0.3, 0.5])


def zhou(replication: int, patients: int = 2_000) -> Problem:
    """Zhou, Athey and Wager (2018), as in their policytree.

    Two of ten features mark out three regions, each with its own best of three treatments. The noise has an SD of 2.
    """
    rng, rows = np.random.default_rng([2018, replication]), 2 * patients
    x = rng.random((rows, 10))
    x5, x7 = x[:, 4], x[:, 6]
    in_corner = (np.hypot(x5 / 0.6, x7 / 0.35) < 1) | (np.hypot((1 - x5) / 0.4, (1 - x7) / 0.35) < 1)
    region = np.select([(x5 < 0.6) & (x7 > 0.35), in_corner], [0, 2], 1)
    truth = np.array([[3, 2, 1], [1.5, 2, 1.5], [-1.5, 0, 1.5]])[region]
    arm = draw(np.array([[0.2, 0.6, 0.2], [0.2, 0.6, 0.2], [0.4, 0.2, 0.4]])[region], rng)
    outcome = rng.normal(truth[np.arange(rows), arm], 2)
    return split(numbered(x), arm, outcome, truth, np.arange(patients, rows))


def numbered(x: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x, columns=[f"x{column + 1}" for column in range(x.shape[1])])
