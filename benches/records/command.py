"""`regimen evaluate` on a table with the columns patient, visit, treatment and outcome."""

import json
from typing import Any

import pandas as pd

from harness.regimen import Regimen

COLUMNS = {"patient": "patient", "time": "visit", "treatment": "treatment", "outcome": "outcome", "goal": "maximize"}


class Evaluator:
    """Holds one table at a time, so that repeats do not fill the disk."""

    def __init__(self, regimen: Regimen, **options: object) -> None:
        self.regimen, self.options, self.table = regimen, COLUMNS | options, regimen.new_folder() / "visits.csv"

    def write(self, visits: pd.DataFrame) -> None:
        visits.to_csv(self.table, index=False)

    def run(self, **options: object) -> dict[str, Any]:
        return json.loads(self.regimen.output("evaluate", self.table, **self.options, **options))
