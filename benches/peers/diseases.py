"""The simulators of src/simulators in numpy, for peers to treat. regret.py checks them against the binary."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

# One value a patient for each feature; a category is its index.
Context = dict[str, np.ndarray]
# The latest yes/no outcome of a patient who has had none.
UNKNOWN = 0.5


@dataclass(frozen=True)
class Marker:
    """A stationary AR(1) feature, with a mean for each subtype."""

    means: np.ndarray
    sd: float
    lag: float


class Disease(ABC):
    treatments: list[str]
    categories: dict[str, list[str]]
    outcome: str
    shares: np.ndarray
    # Taken off the outcome, by subtype and treatment.
    benefits: np.ndarray
    own_sd: np.ndarray
    markers: dict[str, Marker]
    persistence: float
    drift_sd: float
    noise_sd: float

    @property
    def latest(self) -> str:
        return f"latest_{self.outcome}"

    @abstractmethod
    def admit(self, context: Context, patients: int, random: Generator) -> None:
        """Fills in the features that are not markers."""

    @abstractmethod
    def push(self, context: Context) -> np.ndarray:
        """What a visit adds to the untreated course."""

    @abstractmethod
    def usual_treatments(self, context: Context) -> np.ndarray:
        """Which treatments the clinicians favour, as (patients, treatments) of 0 and 1."""

    def examine(self, context: Context, random: Generator) -> Context:
        """The features that follow from the latest outcome."""
        return {}

    def benefit(self, subtypes: np.ndarray, context: Context) -> np.ndarray:
        return self.benefits[subtypes]

    def recorded(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def expected(self, mean_scores: np.ndarray) -> np.ndarray:
        """The mean of what would be recorded."""
        return mean_scores

    def shown(self, context: Context, is_first_visit: bool) -> Context:
        """What a policy may see."""
        return context

    def one_of(self, groups: list[list[int]], group: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(members, minlength=len(self.treatments)) for members in groups])[group]


class Alzheimer(Disease):
    treatments = [
        "none",
        "donepezil_5mg",
        "donepezil_10mg",
        "galantamine_24mg",
        "galantamine_32mg",
        "rivastigmine_12mg",
        "memantine_20mg",
        "combination",
    ]
    categories = {"sex": ["female", "male"], "diagnosis": ["normal", "mci", "dementia"]}
    outcome, persistence, drift_sd, noise_sd = "adas13", 0.77, 4.4, 0.0

    def __init__(self, subtypes: dict[float, list[float]], own_sd: float = 0.0) -> None:
        self.shares, self.benefits = np.array(list(subtypes)), np.array(list(subtypes.values()))
        self.own_sd = own_sd * (np.array(self.treatments) != "none")
        per_amyloid_group = len(subtypes) // 2
        self.markers = {
            "tau": Marker(np.repeat([331.0, 222.0], per_amyloid_group), 120.0, 0.74),
            "ptau": Marker(np.repeat([33.4, 21.4], per_amyloid_group), 13.0, 0.74),
            "fdg": Marker(np.repeat([1.20, 1.30], per_amyloid_group), 0.16, 0.57),
            "av45": Marker(np.repeat([1.34, 1.04], per_amyloid_group), 0.23, 0.3),
        }

    def admit(self, context: Context, patients: int, random: Generator) -> None:
        context["age"], context["sex"] = random.normal(72.5, 7, patients), random.integers(2, size=patients)
        context[self.latest] = random.normal(19 - 20 * (context["fdg"] - 1.24), 9)

    def examine(self, context: Context, random: Generator) -> Context:
        return {"diagnosis": np.digitize(random.normal(context[self.latest], 3), [13, 25])}

    def push(self, context: Context) -> np.ndarray:
        return 5.5 - 6 * (context["fdg"] - 1.24)

    def usual_treatments(self, context: Context) -> np.ndarray:
        return self.one_of([[0], [1, 2, 5, 6], [3, 4, 7]], context["diagnosis"])


class AlzheimerYesNo(Alzheimer):
    """Only whether the score reached a threshold is recorded. Peers get the latest answer in the score's place."""

    outcome, threshold = "impaired", 20.0

    def recorded(self, scores: np.ndarray) -> np.ndarray:
        return (scores >= self.threshold).astype(float)

    def expected(self, mean_scores: np.ndarray) -> np.ndarray:
        return np.vectorize(math.erfc)((self.threshold - mean_scores) / self.drift_sd / math.sqrt(2)) / 2

    def shown(self, context: Context, is_first_visit: bool) -> Context:
        return context | {self.latest: np.where(is_first_visit, UNKNOWN, self.recorded(context[self.latest]))}


class Hypertension(Disease):
    treatments = ["lifestyle", "ace_inhibitor", "beta_blocker", "calcium_blocker", "thiazide", "spironolactone"]
    categories = {"smoker": ["no", "yes"]}
    outcome, persistence, drift_sd, noise_sd = "systolic", 0.6, 5.0, 4.0
    shares, own_sd = np.array([0.45, 0.4, 0.15]), np.full(6, 1.5)
    benefits = np.array([[2, 12, 7, 6, 4, 3], [4, 4, 3, 9, 13, 7], [1, 2, 3, 7, 6, 16]], float)
    markers = {
        "bmi": Marker(np.full(3, 29.0), 4.5, 0.98),
        "egfr": Marker(np.full(3, 68.0), 20.0, 0.95),
        "pulse": Marker(np.full(3, 76.0), 12.0, 0.6),
        "log_renin": Marker(np.array([0.5, -0.2, -0.6]), 0.9, 0.7),
        "potassium": Marker(np.array([4.3, 4.2, 3.9]), 0.4, 0.5),
    }

    def admit(self, context: Context, patients: int, random: Generator) -> None:
        context["age"], context["smoker"] = random.normal(60, 12, patients), random.binomial(1, 0.2, patients)
        context[self.latest] = random.normal(self.push(context) / (1 - self.persistence), 10)

    def push(self, context: Context) -> np.ndarray:
        return 60 + 0.12 * (context["age"] - 60) + 1.5 * context["smoker"] + 0.7 * np.maximum(context["bmi"] - 30, 0)

    def benefit(self, subtypes: np.ndarray, context: Context) -> np.ndarray:
        benefit, column = self.benefits[subtypes], self.treatments.index
        benefit[:, column("beta_blocker")] += 0.45 * np.maximum(context["pulse"] - 80, -8)
        benefit[:, column("calcium_blocker")] += 0.15 * (context["age"] - 60)
        benefit[:, column("thiazide")] -= 8 / (1 + np.exp((context["egfr"] - 45) / 5))
        return benefit

    def usual_treatments(self, context: Context) -> np.ndarray:
        systolic = context[self.latest]
        group = np.select([systolic < 138, systolic >= 158, context["age"] < 55], [0, 1, 2], 3)
        return self.one_of([[0, 1], [2, 3, 4, 5], [1, 2], [3, 4]], group)


# Each subtype's share, and its benefits.
TWO_SUBTYPES = {
    0.572: [0, 1.239, 1.576, 3.851, 4.067, 1.277, 1.640, 1.710],
    0.428: [0, 2.734, 3.477, 1.926, 2.034, 2.818, 0.820, 3.772],
}
SIX_SUBTYPES = {
    0.1963: [0, 5.85, -2.48, -3.03, 9.6, 6.03, 1.29, 8.07],
    0.2926: [0, 1.95, 7.44, 3.03, -3.2, -2.01, 3.87, 2.69],
    0.0903: [0, -1.95, 2.48, 9.09, 3.2, -2.01, 1.29, 2.69],
    0.3428: [0, -1.95, 7.44, 3.03, 3.2, -2.01, 3.87, 2.69],
    0.0772: [0, 5.85, 2.48, 9.09, 9.6, 6.03, -1.29, -2.69],
    0.0008: [0, 1.95, -2.48, -3.03, -3.2, 6.03, -1.29, 2.69],
}
SCORED = {
    "alzheimer": Alzheimer(TWO_SUBTYPES),
    "alzheimer_six": Alzheimer(SIX_SUBTYPES),
    "alzheimer_own": Alzheimer(TWO_SUBTYPES, own_sd=2.0),
    "hypertension": Hypertension(),
}
YES_NO = {"alzheimer_yes_no": AlzheimerYesNo(SIX_SUBTYPES)}
DISEASES = SCORED | YES_NO
