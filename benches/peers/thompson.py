"""MABWiser's `ThompsonSampling` rule with a bandit for each patient, in numpy so that a cohort is treated in step."""

import numpy as np

from peers.diseases import Context
from peers.features import Prognosis, Settings
from peers.logs import Logs


class Thompson:
    """Starts as if each treatment had been given `prior_visits` times, at its adjusted rate in the logs."""

    def __init__(self, logs: Logs, settings: Settings, patients: int) -> None:
        prognosis, self.rows, self.random = Prognosis(logs), np.arange(patients), np.random.default_rng(0)
        rates = np.tile(prognosis.level - prognosis.benefits, (patients, 1))
        self.yes, self.no = 1 + settings["prior_visits"] * np.array([rates, 1 - rates])

    def choose(self, context: Context) -> np.ndarray:
        return self.random.beta(self.yes, self.no).argmin(1)

    def learn(self, treatments: np.ndarray, outcomes: np.ndarray) -> None:
        self.yes[self.rows, treatments] += outcomes
        self.no[self.rows, treatments] += 1 - outcomes
