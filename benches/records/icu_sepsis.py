"""The ICU-Sepsis MDP of Choudhary, Gupta and Thomas (2024). A policy is an array of (states, treatments) chances."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from harness.regimen import Regimen
from peers.cohort import draw
from records.command import Evaluator

PATIENTS = 5_000
# Every state from DEATH on ends a stay.
DEATH, SURVIVAL = 713, 714


class Sepsis:
    def __init__(self, data: Path) -> None:
        with np.load(data / "icu_sepsis/dynamics.npz") as arrays:
            self.moves, self.clinicians = arrays["tx_mat"][:DEATH], arrays["expert_policy"][:DEATH]
            self.admissions = arrays["d_0"][:DEATH]
        self.uniform = np.full_like(self.clinicians, 1 / self.clinicians.shape[1])
        self.optimal = self.policy_iteration()
        self.nudged = 0.9 * self.clinicians + 0.1 * self.optimal

    def state_values(self, policy: np.ndarray) -> np.ndarray:
        moves = np.einsum("sa,san->sn", policy, self.moves)
        return np.linalg.solve(np.eye(DEATH) - moves[:, :DEATH], moves[:, SURVIVAL])

    def exact_value(self, policy: np.ndarray) -> float:
        return float(self.admissions @ self.state_values(policy))

    def policy_iteration(self) -> np.ndarray:
        policy = self.uniform
        while True:
            values = self.state_values(policy)
            worth = self.moves[..., :DEATH] @ values + self.moves[..., SURVIVAL]
            # Rounded, so that the last bits do not decide between treatments that are worth the same.
            policy = np.eye(policy.shape[1])[worth.round(12).argmax(1)]
            if (worth.max(1) - values).max() < 1e-10:
                return policy

    def sample(self, seed: int) -> pd.DataFrame:
        """Whole stays under the clinicians' policy, in order of patient and visit."""
        random, patients = np.random.default_rng(seed), np.arange(PATIENTS)
        states = random.choice(DEATH, PATIENTS, p=self.admissions)
        visits: list[pd.DataFrame] = []
        while len(patients):
            given = draw(self.clinicians[states], random)
            after = draw(self.moves[states, given], random)
            known = {"patient": patients, "visit": len(visits), "state": states, "treatment": given}
            logged = {"propensity": self.clinicians[states, given], "outcome": (after == SURVIVAL).astype(int)}
            visits.append(pd.DataFrame(known | logged))
            patients, states = patients[after < DEATH], after[after < DEATH]
        return pd.concat(visits).sort_values(["patient", "visit"])


def sepsis_evaluator(regimen: Regimen) -> Evaluator:
    return Evaluator(regimen, features="state", propensity="propensity", after_end=0)


def policy_file(regimen: Regimen, policy: np.ndarray) -> Path:
    chances = {
        state: {treatment: chance for treatment, chance in enumerate(row) if chance > 0}
        for state, row in enumerate(policy.tolist())
    }
    path = regimen.new_folder() / "policy.json"
    path.write_text(json.dumps({"table": {"feature": "state", "chances": chances}}))
    return path
