"""The table that `regimen sample` prints, as arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from peers.diseases import UNKNOWN, Context, Disease


def encode(disease: Disease, context: Context) -> np.ndarray:
    """Numbers as they are, and a column for each category's values but the first."""
    numbers = [context[name] for name in sorted(context) if name not in disease.categories]
    flags = [context[name] == code for name, values in disease.categories.items() for code in range(1, len(values))]
    return np.stack(numbers + flags, -1)


@dataclass(frozen=True)
class Logs:
    """Every array is (visits, patients)."""

    disease: Disease
    context: Context
    treatments: np.ndarray
    outcomes: np.ndarray
    propensities: np.ndarray

    @classmethod
    def read(cls, disease: Disease, path: Path) -> "Logs":
        table = pd.read_csv(path)
        for name, values in (disease.categories | {"treatment": disease.treatments}).items():
            table[name] = table[name].map(values.index)
        visits, names = table["visit"].max(), table.columns.drop(["patient", "visit"])
        columns = {name: table[name].to_numpy().reshape(-1, visits).T for name in names}
        treatments, outcomes, propensities = map(columns.pop, ["treatment", disease.outcome, "propensity"])
        columns.setdefault(disease.latest, np.insert(outcomes[:-1].astype(float), 0, UNKNOWN, axis=0))
        return cls(disease, columns, treatments, outcomes, propensities)

    @property
    def patients(self) -> int:
        return self.outcomes.shape[1]
