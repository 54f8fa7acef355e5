"""LightGBM, as an analyst would use it."""

from collections.abc import Callable

import lightgbm
import numpy as np
import pandas as pd

FOLDS = 5
QUIET_ON_ONE_THREAD = {"num_threads": 1, "verbose": -1}


def boosted(x: np.ndarray, y: np.ndarray, patient: np.ndarray | None = None) -> Callable[[np.ndarray], np.ndarray]:
    """The mean of the folds' models. Cross-validation, by `patient` if given, chooses the number of rounds."""
    size = {"learning_rate": 0.1, "num_leaves": 31} if len(y) > 20_000 else {"learning_rate": 0.05, "num_leaves": 8}
    objective = "binary" if np.isin(y, [0, 1]).all() else "l2"
    settings = size | {"objective": objective, "min_data_in_leaf": 10} | QUIET_ON_ONE_THREAD
    fold = (np.random.default_rng(0).permutation(len(y)) if patient is None else patient) % FOLDS
    folds = [(np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out)) for held_out in range(FOLDS)]
    stop = lightgbm.early_stopping(30, verbose=False)
    result = lightgbm.cv(settings, lightgbm.Dataset(x, y), 1_000, folds=folds, callbacks=[stop], return_cvbooster=True)
    return lambda asked: np.mean(result["cvbooster"].predict(asked), axis=0)


def matrices(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Both tables as numbers, with a column for each category. LightGBM takes gaps as they are."""
    both = pd.get_dummies(pd.concat([train, test], ignore_index=True)).to_numpy(float)
    return both[: len(train)], both[len(train) :]
