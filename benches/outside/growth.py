"""Scores predictions of a tumour's volume a day ahead, beside LightGBM on the relative change.

The error is the root mean square over all four therapies, in % of the fatal volume.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from time import process_time

import numpy as np
import pandas as pd

from harness.markdown import number, print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from outside.boosting import boosted, matrices
from outside.model import questions_with_history, served, train
from outside.scores import CLAIMS_HEADER, Estimates, root_mean_square
from outside.tumours import FATAL_VOLUME, FEATURES, THERAPIES, cohort

PATIENTS = 1_000
OURS = ["Error", *CLAIMS_HEADER, "Confirmed", "CPU s"]
HEADER = ["Confounding", "Replication", "Questions", *OURS, "LightGBM's error", "Its CPU s", "No change's error"]


@dataclass(frozen=True)
class Study:
    """New patients under the same care, of whose days those in `asked` are questions."""

    train: pd.DataFrame
    test: pd.DataFrame
    asked: pd.DataFrame

    @classmethod
    def draw(cls, confounding: int, replication: int, questions: int | None) -> "Study":
        rng = np.random.default_rng([confounding, replication])
        test, records = cohort(rng, PATIENTS, confounding), cohort(rng, PATIENTS, confounding)
        asked = test[(test.time + test.patient) % 8 == 0]
        if questions is not None and questions < len(asked):
            asked = asked.sample(questions, random_state=rng)
        return cls(records.drop(columns=THERAPIES), test, asked)

    @property
    def truth(self) -> np.ndarray:
        return self.asked[THERAPIES].to_numpy()

    def error(self, mean: np.ndarray) -> str:
        return number(100 * root_mean_square(mean - self.truth) / FATAL_VOLUME)


def regimen_cells(regimen: Regimen, study: Study) -> list[object]:
    model = train(regimen, study.train, FEATURES, goal="minimize", patient="patient", time="time")
    questions = questions_with_history(study.test, FEATURES, study.asked.index)
    with served(regimen, model) as adviser:
        estimates = Estimates.of([adviser.ask(question) for question in questions], THERAPIES)
    claims = estimates.claims(study.truth, "minimize").cells()
    return [study.error(estimates.mean), *claims, adviser.confirmations, number(model.cpu_seconds)]


def doses(treatment: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({name: treatment.str.contains(name) for name in ("chemo", "radio")}, dtype=float)


def known_before(days: pd.DataFrame) -> pd.DataFrame:
    """The last three volumes and treatments, and the mean relative change so far with and without radiotherapy."""
    given, change = doses(days.treatment), days.outcome / days.volume - 1
    past = given.assign(volume=days.volume).groupby(days.patient)
    known = pd.concat(
        [days[[*FEATURES, "time"]], *(past.shift(lag).add_suffix(f"_{lag}") for lag in (1, 2, 3))], axis=1
    )
    for name, counts in (("with", given.radio), ("without", 1 - given.radio)):
        total, count = (part.groupby(days.patient).cumsum() - part for part in (counts * change, counts))
        known[f"change_{name}"] = (total / count).where(count > 0)
    return known


def lightgbm_cells(study: Study) -> list[str]:
    records = study.train
    x, asked = matrices(known_before(records), known_before(study.test).loc[study.asked.index])
    started = process_time()
    ratio = (records.outcome / records.volume).to_numpy()
    fit = boosted(np.c_[x, doses(records.treatment)], ratio, records.patient.to_numpy())
    seconds = process_time() - started
    ratios = [fit(np.c_[asked, np.tile(dose, (len(asked), 1))]) for dose in doses(pd.Series(THERAPIES)).to_numpy()]
    return [study.error(study.asked[["volume"]].to_numpy() * np.column_stack(ratios)), number(seconds)]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--confounding", nargs="+", type=int, default=[0, 4])
    parser.add_argument("--replications", nargs="+", type=int, default=range(5))
    parser.add_argument("--questions", type=int, help="a sample of this many. Default: each patient's every eighth day")
    arguments = parser.parse_args()

    def rows(regimen: Regimen) -> Iterator[list[object]]:
        for confounding in arguments.confounding:
            for replication in arguments.replications:
                study = Study.draw(confounding, replication, arguments.questions)
                ours, no_change = regimen_cells(regimen, study), study.error(study.asked[["volume"]].to_numpy())
                yield [confounding, replication, len(study.asked), *ours, *lightgbm_cells(study), no_change]

    with open_regimen(arguments.binary) as regimen:
        print_table("Tumour growth, one step ahead", HEADER, rows(regimen))


if __name__ == "__main__":
    main()
