"""A confounded problem: the sicker get the drug and do worse, though it helps now and lowers later severity.

The outcome is not linear in severity, so a linear model of values is wrong and the estimated propensities matter.
"""

import numpy as np
import pandas as pd

PATIENTS, VISITS = 1_000, 3
TREATMENTS = ["none", "drug"]
PERSISTENCE, RELIEF, DRIFT_SD = 0.7, 0.5, 0.7


def expected_outcome(severity: np.ndarray, squared: np.ndarray, drug: np.ndarray) -> np.ndarray:
    return 5 - 1.5 * severity - 0.3 * squared + drug * (0.5 + 0.3 * severity)


def sample(seed: int) -> pd.DataFrame:
    random, visits = np.random.default_rng(seed), []
    severity, habit = random.normal(size=PATIENTS), np.zeros(PATIENTS)
    for visit in range(VISITS):
        drug = (random.logistic(size=PATIENTS) < 0.8 * severity + habit).astype(int)
        known = {"patient": np.arange(PATIENTS), "visit": visit, "severity": severity}
        outcome = random.normal(expected_outcome(severity, severity**2, drug))
        visits.append(pd.DataFrame(known | {"treatment": np.take(TREATMENTS, drug), "outcome": outcome}))
        severity, habit = random.normal(PERSISTENCE * severity - RELIEF * drug, DRIFT_SD), drug - 0.5
    return pd.concat(visits)


def exact_value(always: str) -> float:
    """The outcome needs only the mean and the variance of severity."""
    drug, mean, variance, total = np.array(TREATMENTS.index(always)), np.array(0.0), 1.0, 0.0
    for _ in range(VISITS):
        total += float(expected_outcome(mean, mean**2 + variance, drug))
        mean, variance = PERSISTENCE * mean - RELIEF * drug, PERSISTENCE**2 * variance + DRIFT_SD**2
    return total
