"""The `depression` simulator in numpy, as a bandit sees it: one outcome, the weighted sum. trade_off.py checks it."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from peers.cohort import Cohort
from peers.diseases import Context, Disease, Marker
from peers.logs import Logs

# Keeps a cohort's side effects apart from any cohort's symptoms.
HARM_SEED = 1_000_000


class Depression(Disease):
    treatments = ["sertraline", "escitalopram", "venlafaxine", "mirtazapine", "bupropion"]
    categories = {}

    def usual_treatments(self, context: Context) -> np.ndarray:
        group = np.select([context["latest_symptoms"] < 22, context["sleep_hours"] < 6], [0, 1], 2)
        return self.one_of([[0, 1, 4], [0, 2, 3], [1, 2, 4]], group)


class Symptoms(Depression):
    outcome, persistence, drift_sd, noise_sd = "symptoms", 0.6, 1.5, 2.0
    shares, own_sd = np.array([0.4, 0.3, 0.3]), np.full(5, 1.2)
    benefits = np.array([[5, 6, 7, 4, 1], [3, 3, 5, 8, 2], [3, 2, 6, 2, 7]], float)
    markers = {
        "anxiety": Marker(np.array([13.0, 10.0, 9.0]), 3.0, 0.7),
        "sleep_hours": Marker(np.array([6.5, 5.5, 7.5]), 1.2, 0.6),
    }

    def admit(self, context: Context, patients: int, random: Generator) -> None:
        context[self.latest] = random.normal(self.push(context) / (1 - self.persistence), 4)

    def push(self, context: Context) -> np.ndarray:
        return 11 + 0.15 * (context["anxiety"] - 11)


class SideEffects(Depression):
    outcome, persistence, drift_sd, noise_sd = "side_effects", 0.4, 0.8, 1.5
    shares, own_sd = np.array([0.75, 0.25]), np.ones(5)
    benefits = -np.array([[1.5, 1.5, 4, 3.5, 2], [3, 5, 8, 4, 2.5]])
    markers = {"bmi": Marker(np.full(2, 27.0), 4.0, 0.98)}

    def admit(self, context: Context, patients: int, random: Generator) -> None:
        context["age"] = random.normal(48, 10, patients)
        context[self.latest] = random.normal(self.push(context) / (1 - self.persistence), 1)

    def push(self, context: Context) -> np.ndarray:
        return 4 + 0.02 * (context["age"] - 48)

    def benefit(self, subtypes: np.ndarray, context: Context) -> np.ndarray:
        benefit, column = self.benefits[subtypes], self.treatments.index
        benefit[:, column("venlafaxine")] -= 0.05 * (context["age"] - 48)
        benefit[:, column("mirtazapine")] -= 0.25 * (context["bmi"] - 27)
        return benefit


class WeightedSum(Symptoms):
    """The latest sum stands in the latest symptoms' place. Beside the latest side effects, that hides nothing."""

    outcome = "sum"

    def __init__(self, weight: float) -> None:
        self.weight = weight

    def shown(self, context: Context, is_first_visit: bool) -> Context:
        context = context.copy()
        context[self.latest] = context.pop("latest_symptoms") + self.weight * context["latest_side_effects"]
        return context

    def usual_treatments(self, context: Context) -> np.ndarray:
        symptoms = context[self.latest] - self.weight * context["latest_side_effects"]
        return super().usual_treatments(context | {"latest_symptoms": symptoms})

    def logs(self, path: Path) -> Logs:
        logs = Logs.read(Symptoms(), path)
        sums = logs.outcomes + self.weight * logs.context.pop("side_effects")
        return Logs(self, self.shown(logs.context, False), logs.treatments, sums, logs.propensities)


class WeightedCohort(Cohort):
    """Two cohorts, of symptoms and of side effects, that get the same treatments."""

    def __init__(self, disease: WeightedSum, patients: int, seed: int) -> None:
        self.disease, self.weight, self.rows = disease, disease.weight, np.arange(patients)
        self.symptoms, self.harms = (
            Cohort(Symptoms(), patients, seed),
            Cohort(SideEffects(), patients, HARM_SEED + seed),
        )
        self.open_visit()

    def open_visit(self) -> None:
        self.context = self.symptoms.context | self.harms.context
        sums = self.symptoms.regrets + self.weight * self.harms.regrets
        self.regrets = sums - sums.min(1, keepdims=True)

    def treat(self, treatments: np.ndarray) -> np.ndarray:
        sums = self.symptoms.treat(treatments) + self.weight * self.harms.treat(treatments)
        self.open_visit()
        return sums


def cohort_of(disease: Disease, patients: int, seed: int) -> Cohort:
    if isinstance(disease, WeightedSum):
        return WeightedCohort(disease, patients, seed)
    return Cohort(disease, patients, seed)
