"""Tables of visits, with the columns of `regimen sample`: patient, visit, features, treatment, outcome, propensity."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

# As the API takes it: a context, a treatment and an outcome.
Visit = dict[str, Any]


def features_and_outcome(table: Path) -> tuple[list[str], str]:
    _patient, _visit, *features, _treatment, outcome, _propensity = pd.read_csv(table, nrows=0).columns
    return features, outcome


def meaning_of(table: Path) -> dict[str, str]:
    features, outcome = features_and_outcome(table)
    columns = {"patient": "patient", "time": "visit", "treatment": "treatment", "outcome": outcome}
    return columns | {"goal": "minimize", "features": ",".join(features)}


def upload_path(table: Path) -> str:
    return f"/admin/datasets?{urlencode(meaning_of(table))}"


def histories_of(table: Path, rows: int | None = None) -> list[list[Visit]]:
    """Each patient's visits, from the first rows or from all."""
    (features, outcome), histories = features_and_outcome(table), dict[int, list[Visit]]()
    for row in pd.read_csv(table, nrows=rows).round(3).to_dict("records"):
        context = {name: row[name] for name in features if pd.notna(row[name])}
        visit = {"context": context, "treatment": row["treatment"], "outcome": row[outcome]}
        histories.setdefault(row["patient"], []).append(visit)
    return list(histories.values())


def made_up_table(folder: Path, patients: int, visits: int, features: int, treatments: int) -> Path:
    """Two subtypes, which the first feature hints at, respond differently to treatments given at random."""
    random, rows = np.random.default_rng(0), patients * visits
    patient, visit = np.divmod(np.arange(rows), visits)
    subtype, treatment = random.integers(2, size=patients)[patient], random.integers(treatments, size=rows)
    contexts = random.normal(size=(features, rows))
    contexts[0] += subtype
    prognosis = random.normal(size=features) @ contexts / np.sqrt(features)
    outcome = random.normal(prognosis + random.normal(size=(2, treatments))[subtype, treatment])
    columns: dict[str, np.ndarray] = {"patient": patient + 1, "visit": visit + 1}
    columns |= {f"feature_{number}": values.round(3) for number, values in enumerate(contexts)}
    columns["treatment"] = np.array([f"drug_{number}" for number in range(treatments)])[treatment]
    columns |= {"outcome": outcome.round(3), "propensity": np.full(rows, 1 / treatments)}
    table = folder / "logs.csv"
    csv.write_csv(pa.table(columns), table, csv.WriteOptions(quoting_style="none"))
    return table
