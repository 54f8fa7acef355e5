"""Each peer's grid of settings, the search over it, and the file that keeps what was chosen."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from peers.cohort import Policy
from peers.depression import cohort_of
from peers.features import Settings
from peers.logs import Logs
from peers.mab import Mabwiser
from peers.thompson import Thompson
from peers.vowpal import Vowpal

CHOSEN = Path(__file__).with_name("settings.json")

# A first search starts from each setting's first value, and a later one from what was chosen.
Grid = dict[str, list[Any]]


@dataclass(frozen=True)
class Peer:
    make: Callable[[Logs, Settings, int], Policy]
    grid: Grid
    # A slower peer gets a shorter search.
    tuning_patients: int
    tuning_passes: int

    def regret(self, logs: Logs, settings: Settings, patients: int, rounds: int, seed: int) -> np.ndarray:
        return cohort_of(logs.disease, patients, seed).cumulative_regret(self.make(logs, settings, patients), rounds)

    def tune(self, logs: Logs, start: Settings, rounds: int, seed: int) -> Settings:
        """Improves one setting at a time, by the regret at the last round."""

        @cache
        def score(*values: Any) -> float:
            settings = dict(zip(self.grid, values, strict=True))
            regret = float(self.regret(logs, settings, self.tuning_patients, rounds, seed)[-1].mean())
            print(f"{regret:7.1f} {settings}", file=sys.stderr)
            return regret

        best = {name: start.get(name, values[0]) for name, values in self.grid.items()}
        for name in self.tuning_passes * list(self.grid):
            best = min((best | {name: value} for value in self.grid[name]), key=lambda tried: score(*tried.values()))
        return best


# What the packages are usually given, and what a determined user could add by hand.
INPUTS: dict[str, Grid] = {
    "this visit": {"inputs": ["context"], "reward": ["residual", "change", "outcome"]},
    "history features": {
        "inputs": ["trend+responses", "trend", "context+trend+responses"],
        "reward": ["residual", "change"],
        "sharpness": [0.5, 1.5, 4],
        "shrinkage": [4, 1.5, 0.5],
    },
}
VOWPAL: Grid = {
    "patient_rate": [0.1, 0, 0.04, 0.25, 0.5],
    "rate": [0.05, 0.015, 0.12],
    "explorer": ["--epsilon 0", "--softmax --lambda 15", "--squarecb --gamma_scale 1000 --gamma_exponent 0"],
    "propensities": [False, True],
}
MABWISER: dict[str, Grid] = {
    "LinTS": {"alpha": [1, 0.1, 5, 20]},
    "LinUCB": {"alpha": [1, 10, 30, 100]},
    "LinGreedy": {"epsilon": [0, 0.01, 0.05]},
}
RIDGE: Grid = {"l2": [100, 1, 1000, 10_000], "online": [True, False]}

PEERS: dict[str, Peer] = {}
for given, inputs in INPUTS.items():
    PEERS[f"Vowpal Wabbit, ids and {given}"] = Peer(Vowpal, inputs | VOWPAL, 400, 1)
    for policy, exploration in MABWISER.items():
        grid = {"policy": [policy]} | inputs | exploration | RIDGE
        PEERS[f"MABWiser {policy}, {given}"] = Peer(Mabwiser, grid, 1000, 2)

YES_NO_PEERS = {name: peer for name, peer in PEERS.items() if peer.make is Mabwiser} | {
    "Bernoulli Thompson sampling for each patient": Peer(Thompson, {"prior_visits": [0, 3, 10, 30, 100, 1000]}, 1000, 1)
}


def chosen_settings() -> dict[str, dict[str, Settings]]:
    """By simulator and peer."""
    return json.loads(CHOSEN.read_text())


def keep_settings(simulator: str, settings: dict[str, Settings]) -> None:
    CHOSEN.write_text(json.dumps(chosen_settings() | {simulator: settings}, indent=1) + "\n")
