"""New patients of a disease, treated in step. One seed gives every policy the same patients and noise."""

from typing import Protocol

import numpy as np

from peers.diseases import Context, Disease


class Policy(Protocol):
    def choose(self, context: Context) -> np.ndarray: ...

    def learn(self, treatments: np.ndarray, outcomes: np.ndarray) -> None: ...


class Cohort:
    def __init__(self, disease: Disease, patients: int, seed: int) -> None:
        self.disease, self.rows, self.random = disease, np.arange(patients), np.random.default_rng(seed)
        self.subtypes = self.random.choice(len(disease.shares), patients, p=disease.shares)
        self.own = self.random.normal(0, disease.own_sd, (patients, len(disease.treatments)))
        self.context = {
            name: self.random.normal(marker.means[self.subtypes], marker.sd) for name, marker in disease.markers.items()
        }
        disease.admit(self.context, patients, self.random)
        self.course = self.context[disease.latest]
        self.open_visit()

    def open_visit(self) -> None:
        self.context |= self.disease.examine(self.context, self.random)
        self.benefits = self.disease.benefit(self.subtypes, self.context) + self.own
        self.mean_course = self.disease.persistence * self.course + self.disease.push(self.context)
        expected = self.disease.expected(self.mean_course[:, None] - self.benefits)
        self.regrets = expected - expected.min(1, keepdims=True)

    def treat(self, treatments: np.ndarray) -> np.ndarray:
        """Returns the outcomes, and moves on to the next visit."""
        disease, normal = self.disease, self.random.normal
        self.course = normal(self.mean_course, disease.drift_sd)
        scores = normal(self.course - self.benefits[self.rows, treatments], disease.noise_sd)
        for name, marker in disease.markers.items():
            mean = marker.means[self.subtypes]
            expected = mean + marker.lag * (self.context[name] - mean)
            self.context[name] = normal(expected, marker.sd * np.sqrt(1 - marker.lag**2))
        self.context[disease.latest] = scores
        self.open_visit()
        return disease.recorded(scores)

    def cumulative_regret(self, policy: Policy, rounds: int) -> np.ndarray:
        """As (rounds, patients)."""
        regrets = []
        for visit in range(rounds):
            treatments = policy.choose(self.disease.shown(self.context, is_first_visit=visit == 0))
            regrets.append(self.regrets[self.rows, treatments])
            policy.learn(treatments, self.treat(treatments))
        return np.cumsum(regrets, 0)


def draw(chances: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One treatment for each row of chances."""
    return (chances.cumsum(1)[:, :-1] < random.random((len(chances), 1))).sum(1)
