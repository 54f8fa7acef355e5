"""Checks regimen's answers on eight small tables that mislead a simple model. Exits with 1 if any is wrong."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harness.markdown import number, print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from outside import case_checks, case_tables
from outside.case_checks import Finding
from outside.model import Adviser, Document, served, train

COLUMNS = {"treatment": "drug", "outcome": "y", "goal": "minimize"}
HEADER = ["Case", "Seed", "Result", "CPU s", "Findings, with the wrong ones in bold"]


@dataclass(frozen=True)
class Case:
    table: Callable[[np.random.Generator], pd.DataFrame]
    check: Callable[[Adviser, Document], Iterator[Finding]]
    features: list[str]
    options: dict[str, str] = field(default_factory=dict)

    def run(self, regimen: Regimen, seed: int) -> tuple[list[Finding], float]:
        model = train(regimen, self.table(np.random.default_rng(seed)), self.features, **COLUMNS, **self.options)
        with served(regimen, model) as adviser:
            return list(self.check(adviser, model.card)), model.cpu_seconds


CASES = {
    "harmed": Case(case_tables.harmed, case_checks.harmed, ["age", "flagged"]),
    "long_stays": Case(case_tables.long_stays, case_checks.long_stays, ["age"]),
    "costs": Case(case_tables.costs, case_checks.costs, ["age"]),
    "coded_1_2": Case(case_tables.coded_1_2, case_checks.coded_1_2, ["age"]),
    "u_shaped": Case(case_tables.u_shaped, case_checks.u_shaped, ["potassium"]),
    "by_sex": Case(case_tables.by_sex, case_checks.by_sex, ["age", "sex"]),
    "later_era": Case(case_tables.later_era, case_checks.later_era, ["age"], {"patient": "patient", "time": "visit"}),
    "no_overlap": Case(case_tables.no_overlap, case_checks.no_overlap, ["age"]),
}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--seeds", nargs=2, type=int, default=[10, 19], metavar=("FIRST", "LAST"))
    arguments = parser.parse_args()
    first, last = arguments.seeds
    results: list[bool] = []

    def rows(regimen: Regimen) -> Iterator[list[object]]:
        for seed in range(first, last + 1):
            for name in arguments.only:
                findings, seconds = CASES[name].run(regimen, seed)
                results.append(all(finding.right for finding in findings))
                texts = "; ".join(text if right else f"**{text}**" for right, text in findings)
                yield [name, seed, "pass" if results[-1] else "FAIL", number(seconds), texts]

    with open_regimen(arguments.binary) as regimen:
        print_table("Tables with known answers", HEADER, rows(regimen))
    print(f"{sum(results)} of {len(results)} are right.")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
