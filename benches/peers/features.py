"""Inputs and rewards that help a general bandit along. All of it is learned from the logs, none from the simulator."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from peers.diseases import Context
from peers.logs import Logs, encode

Settings = dict[str, Any]


class Prognosis:
    """A regression of the outcome on the context, the previous treatment and the present one."""

    def __init__(self, logs: Logs) -> None:
        self.disease, count = logs.disease, len(logs.disease.treatments)
        raw, given = encode(self.disease, logs.context), np.eye(count)[logs.treatments]
        self.mean, self.sd = raw.mean((0, 1)), raw.std((0, 1))
        previous = np.concatenate([np.zeros_like(given[:1]), given[:-1]])
        design = np.concatenate([self.scaled(logs.context), previous, given], -1)
        weights = np.linalg.lstsq(np.concatenate(design), logs.outcomes.ravel())[0]
        self.weights, self.level = weights[:-count], weights[-count:].mean()
        self.benefits = self.level - weights[-count:]
        unit_of_latest = encode(self.disease, {name: np.array(name == self.disease.latest) for name in logs.context})
        self.persistence = self.weights[: len(self.sd)] @ (unit_of_latest / self.sd)

    def scaled(self, context: Context) -> np.ndarray:
        return (encode(self.disease, context) - self.mean) / self.sd

    def under_average_treatment(self, scaled: np.ndarray, previous: np.ndarray) -> np.ndarray:
        return self.level + np.hstack([scaled, previous]) @ self.weights


class Features:
    """Follows a cohort from visit to visit. `inputs` joins any of these with "+":

    context    the visit's features, standardised
    trend      their sums over the visits so far, squashed, which tell subtypes apart ever more sharply
    responses  a ridge estimate of how this patient departs from the average on each treatment
    """

    def __init__(self, prognosis: Prognosis, settings: Settings, patients: int) -> None:
        self.prognosis, self.settings, self.one_hot = prognosis, settings, np.eye(len(prognosis.benefits))
        self.visits, self.sums = 0, np.zeros((patients, len(prognosis.sd)))
        self.previous, self.moments, self.responses = np.zeros((3, patients, len(self.one_hot)))
        self.inputs = settings["inputs"].split("+")
        self.precision = np.tile(settings.get("shrinkage", 1) * self.one_hot, (patients, 1, 1))

    def describe(self, context: Context) -> np.ndarray:
        scaled = self.prognosis.scaled(context)
        self.visits, self.sums = self.visits + 1, self.sums + scaled
        self.references = {
            "outcome": self.prognosis.level,
            "change": context[self.prognosis.disease.latest],
            "residual": self.prognosis.under_average_treatment(scaled, self.previous),
        }
        columns = {
            "context": scaled,
            "trend": np.tanh(self.settings.get("sharpness", 1) * self.sums / self.visits**0.5),
            "responses": np.column_stack([self.responses, (self.responses * self.previous).sum(1)]),
        }
        return np.hstack([columns[name] for name in self.inputs])

    def reward(self, treatments: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """Takes in the outcomes of the visit last described."""
        given = self.one_hot[treatments]
        if "responses" in self.inputs:
            surprise = self.references["residual"] - outcomes - self.prognosis.benefits[treatments]
            # The prognosis starts from the latest outcome, which holds the response to the previous treatment.
            loading = given - self.prognosis.persistence * self.previous
            self.precision = self.precision + loading[:, :, None] * loading[:, None]
            self.moments = self.moments + loading * surprise[:, None]
            self.responses = np.linalg.solve(self.precision, self.moments[..., None])[..., 0]
        self.previous = given
        return self.references[self.settings["reward"]] - outcomes

    def replay(self, logs: Logs) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The inputs and rewards of each logged visit."""
        for visit, (treatments, outcomes) in enumerate(zip(logs.treatments, logs.outcomes, strict=True)):
            inputs = self.describe({name: values[visit] for name, values in logs.context.items()})
            yield inputs, self.reward(treatments, outcomes)
