"""Vowpal Wabbit's contextual bandit, trained on the logs and then online, with a weight for each patient's arms."""

import numpy as np
from vowpalwabbit import Workspace

from peers.cohort import draw
from peers.diseases import Context
from peers.features import Features, Prognosis, Settings
from peers.logs import Logs

# Namespaces: the visit's inputs (x), the patient's id (p) and the treatment (t).
ARGUMENTS = "--cb_explore_adf --quiet --adaptive -b 22 -q xt -q pt"
# Brings costs to about unit size, which the learning rates and explorers expect.
REWARD_SCALE = 5.0


class Vowpal:
    def __init__(self, logs: Logs, settings: Settings, patients: int) -> None:
        self.settings, self.random, prognosis = settings, np.random.default_rng(0), Prognosis(logs)
        self.workspace = Workspace(f"{ARGUMENTS} {settings['explorer']} -l {settings['rate']}")
        self.arms = [f"|t {name}" for name in logs.disease.treatments]
        # There is one learning rate, but a weight's step also grows with its input's value.
        id_value = settings["patient_rate"] / settings["rate"]
        self.ids = [f" |p id{patient}:{id_value}" for patient in range(patients)]
        # Logged patients never return, so their ids would teach nothing.
        for visit, (inputs, rewards) in enumerate(Features(prognosis, settings, logs.patients).replay(logs)):
            self.teach(as_text(inputs), logs.treatments[visit], rewards, logs.propensities[visit])
        self.features = Features(prognosis, settings, patients)

    def teach(self, visits: list[str], treatments: np.ndarray, rewards: np.ndarray, chances: np.ndarray) -> None:
        # The inputs hold all that the choice depended on, so an unweighted fit is unbiased too, and less noisy.
        chances = chances if self.settings["propensities"] else np.ones_like(chances)
        costs = -rewards / REWARD_SCALE
        for visit, arm, cost, chance in zip(visits, treatments.tolist(), costs.tolist(), chances.tolist(), strict=True):
            arms = self.arms.copy()
            arms[arm] = f"0:{cost:.4f}:{chance:.4g} {arms[arm]}"
            self.workspace.learn([visit, *arms])

    def choose(self, context: Context) -> np.ndarray:
        texts = as_text(self.features.describe(context))
        self.visits = [text + patient for text, patient in zip(texts, self.ids, strict=True)]
        self.chances = np.array([self.workspace.predict([visit, *self.arms]) for visit in self.visits])
        return draw(self.chances, self.random)

    def learn(self, treatments: np.ndarray, outcomes: np.ndarray) -> None:
        chances = self.chances[np.arange(len(treatments)), treatments]
        self.teach(self.visits, treatments, self.features.reward(treatments, outcomes), chances)


def as_text(inputs: np.ndarray) -> list[str]:
    template = "shared |x " + " ".join(f"{column}:%.3f" for column in range(inputs.shape[1]))
    return [template % tuple(row) for row in inputs.tolist()]
