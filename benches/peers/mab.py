"""MABWiser's linear bandits, trained on the logs and then, if that helps, on the cohort that they treat."""

import numpy as np
from mabwiser.mab import MAB, LearningPolicy

from peers.diseases import Context
from peers.features import Features, Prognosis, Settings
from peers.logs import Logs

# MABWiser has no intercept. A large constant input is one that the ridge penalty hardly touches.
INTERCEPT = 30.0


class Mabwiser:
    def __init__(self, logs: Logs, settings: Settings, patients: int) -> None:
        prognosis, self.online = Prognosis(logs), settings["online"]
        exploration = {name: settings[name] for name in ("alpha", "epsilon") if name in settings}
        policy = getattr(LearningPolicy, settings["policy"])(l2_lambda=settings["l2"], **exploration)
        self.bandit = MAB(list(range(len(logs.disease.treatments))), policy)
        inputs, rewards = zip(*Features(prognosis, settings, logs.patients).replay(logs), strict=True)
        self.bandit.fit(logs.treatments.ravel(), np.concatenate(rewards), with_intercept(np.concatenate(inputs)))
        self.features = Features(prognosis, settings, patients)

    def choose(self, context: Context) -> np.ndarray:
        self.inputs = with_intercept(self.features.describe(context))
        return np.array(self.bandit.predict(self.inputs))

    def learn(self, treatments: np.ndarray, outcomes: np.ndarray) -> None:
        rewards = self.features.reward(treatments, outcomes)
        if self.online:
            self.bandit.partial_fit(treatments, rewards, self.inputs)


def with_intercept(inputs: np.ndarray) -> np.ndarray:
    return np.column_stack([inputs, np.full(len(inputs), INTERCEPT)])
