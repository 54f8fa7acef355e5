"""New patients, treated in step. One seed gives every policy the same patients and noise."""

from collections.abc import Callable

import numpy as np

from hiv.facts import (
    CONTENTS,
    DETECTION_LIMIT,
    FADING,
    MUTATIONS,
    POINTS,
    POTENCY,
    RISK_GROUPS,
    SELECTION,
    susceptibility,
)
from peers.cohort import draw

ROUNDS = 10


def logistic(value: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-value))


class Patients:
    def __init__(self, count: int, seed: int) -> None:
        self.count, self.random, self.choices = count, *np.random.default_rng(seed).spawn(2)
        random = self.random
        self.age = random.normal(39, 10, count).clip(18).round()
        self.male, self.risk_group = random.random(count) < 0.7, random.integers(len(RISK_GROUPS), size=count)
        self.viral_load = self.set_point = random.normal(4.5, 0.55, count)
        self.adherence = logistic(random.normal(np.where(self.risk_group == RISK_GROUPS.index("injecting"), 2.4, 3.2)))
        self.cd4 = random.normal(380 - 90 * (self.set_point - 4.5), 130).clip(30)
        self.circulating, self.archived, self.genotype = np.zeros((3, count, len(MUTATIONS)), bool)
        self.regimen = np.zeros(count, int)
        self.live_the_unrecorded_past()
        self.read_genotype()

    def live_the_unrecorded_past(self) -> None:
        random, count = self.random, self.count
        courses = random.integers(2, size=count) * random.integers(1, 5, count)
        for course in range(courses.max()):
            drugs = CONTENTS[random.integers(len(CONTENTS), size=count)]
            lots = random.random(drugs.shape) * drugs
            pair = drugs & (lots >= np.sort(lots)[:, [-2]])
            for _ in range(3):
                self.step(pair, course < courses)
        for untreated in (np.ones(count, bool), random.random(count) < 0.5):
            self.step(CONTENTS[self.regimen], untreated)

    def step(self, drugs: np.ndarray, moving: np.ndarray) -> None:
        """Six months pass for the patients who are `moving`."""
        random, susceptible = self.random, susceptibility(self.archived)
        drop = self.adherence * np.where(drugs.sum(1) > 3, 0.9, 1) * ((drugs * susceptible) @ POTENCY)
        level = random.normal(self.set_point - 0.03 * self.circulating.sum(1) - drop, 0.25)
        favour = (drugs * SELECTION * (0.2 + susceptible)) @ POINTS.clip(0).T / 60
        lots, replication = random.random(favour.shape), logistic(2 * (level - 2.3))[:, None]
        rising = moving[:, None] & (favour > 0) & (self.archived | (lots < 0.06 * favour * replication))
        fading = moving[:, None] & (favour == 0) & (lots < FADING)
        self.circulating, self.archived = (self.circulating | rising) & ~fading, self.archived | rising
        self.viral_load = np.where(moving, level.clip(DETECTION_LIMIT), self.viral_load)
        control = ((self.set_point - self.viral_load) / (self.set_point - DETECTION_LIMIT).clip(0.5)).clip(0, 1) ** 2
        change = control * 155 * (1 - self.cd4 / 1_000) - (1 - control) * 33
        self.cd4 = np.where(moving, random.normal(self.cd4 + change, 25).clip(5), self.cd4)

    def read_genotype(self) -> None:
        self.detectable = self.viral_load > DETECTION_LIMIT
        self.genotype = np.where(self.detectable[:, None], self.circulating, self.genotype)

    def context(self) -> np.ndarray:
        """What a record shows, in the order of `regimen sample`'s columns."""
        mutations = np.where(self.detectable[:, None], self.circulating, np.nan)
        return np.column_stack([self.viral_load, self.cd4, self.age, self.male, self.risk_group, mutations])

    def treat(self, regimens: np.ndarray) -> np.ndarray:
        """Returns the rewards."""
        self.regimen = regimens
        self.step(CONTENTS[regimens], np.ones(self.count, bool))
        self.read_genotype()
        of_virus = np.where(self.detectable, -0.7 * self.viral_load, 5)
        return of_virus + 0.6 * np.log10(self.cd4) - 0.2 * self.circulating.sum(1)

    def returns(self, policy: Callable[["Patients"], np.ndarray]) -> np.ndarray:
        return np.sum([self.treat(policy(self)) for _ in range(ROUNDS)], 0)


def uniform(patients: Patients) -> np.ndarray:
    return patients.choices.integers(len(CONTENTS), size=patients.count)


def logged_care(patients: Patients) -> np.ndarray:
    sizes, potency = CONTENTS.sum(1), (susceptibility(patients.genotype) * POTENCY) @ CONTENTS.T
    appeal = np.exp(0.8 * potency - 2 * (sizes > 3) + 5.5 * (sizes == 0))
    stay = np.select([patients.regimen == 0, patients.detectable], [0.1, 0.45], 0.8)
    fresh = draw(appeal / appeal.sum(1, keepdims=True), patients.choices)
    return np.where(patients.choices.random(patients.count) < stay, patients.regimen, fresh)
