"""d3rlpy's discrete CQL, trained on a table from `regimen sample`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import d3rlpy
import numpy as np
import pandas as pd
import structlog

from hiv.facts import MUTATIONS, REGIMENS, RISK_GROUPS
from hiv.history import History
from hiv.patients import Patients

BATCH, STAGES = 256, 5


def quieten() -> None:
    """d3rlpy logs to the standard output, where the tables go."""
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())


def read_logs(path: Path) -> Any:
    table = pd.read_csv(path, keep_default_na=False, na_values=[""]).sort_values(["patient", "visit"])
    for column, names in {"sex": ["female", "male"], "risk_group": RISK_GROUPS, "treatment": REGIMENS}.items():
        table[column] = table[column].map({name: code for code, name in enumerate(names)}).astype(int)
    count, features = table["patient"].nunique(), ["log_viral_load", "cd4", "age", "sex", "risk_group", *MUTATIONS]
    contexts = table[features].to_numpy(float).reshape(count, -1, len(features))
    given = table["treatment"].to_numpy().reshape(count, -1, 1)
    rewards = table["reward"].to_numpy(np.float32).reshape(count, -1, 1)
    history, before = History(count), np.pad(given[..., 0], [(0, 0), (1, 0)])
    summaries = np.stack([history.observe(contexts[:, step], before[:, step]) for step in range(given.shape[1])], 1)
    # Records stop while the patient lives on, so no episode is terminated.
    episodes = [
        d3rlpy.dataset.Episode(*parts, terminated=False) for parts in zip(summaries, given, rewards, strict=True)
    ]
    return d3rlpy.dataset.ReplayBuffer(d3rlpy.dataset.InfiniteBuffer(), episodes=episodes, action_size=len(REGIMENS))


def train(logs: Any, alpha: float, updates: int) -> Iterator[Any]:
    """Yields the learner after each stage, since offline learning can get worse as it goes on."""
    d3rlpy.seed(0)
    rewards = np.concatenate([episode.rewards for episode in logs.episodes])
    # The default rate and target interval are for millions of updates.
    learner = d3rlpy.algos.DiscreteCQLConfig(
        alpha=alpha,
        gamma=0.9,
        batch_size=BATCH,
        learning_rate=1e-3,
        target_update_interval=200,
        reward_scaler=d3rlpy.preprocessing.StandardRewardScaler(mean=float(rewards.mean()), std=float(rewards.std())),
    ).create()
    learner.build_with_dataset(logs)
    for _ in range(STAGES):
        for _ in range(updates // STAGES):
            learner.update(logs.sample_transition_batch(BATCH))
        yield learner


def load(path: Path) -> Any:
    return d3rlpy.load_learnable(str(path))


def true_returns(learner: Any, patients: Patients) -> np.ndarray:
    history = History(patients.count)
    return patients.returns(lambda now: learner.predict(history.observe(now.context(), now.regimen)))
