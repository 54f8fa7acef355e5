"""Lets regimen and greedy LightGBM treat patients in EpiCare (Hargrave et al., 2024), after its own trial's records.

Needs a checkout of Grosenick-Lab-Cornell/EpiCare, at b4288ec, on PYTHONPATH. Remission is worth 100, as in the paper.
"""

from collections.abc import Callable, Iterator
from time import process_time
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from epicare import envs, policies

from harness.markdown import number, print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from outside.boosting import QUIET_ON_ONE_THREAD
from outside.model import Document, first_option, served, train

# Later environments are kept for a final check.
ENVIRONMENTS = [1, 2, 3]
SYMPTOMS = [f"s{index}" for index in range(8)]
TREATMENTS = [f"t{index}" for index in range(16)]
REMISSION_REWARD = 64
HEADER = ["Environment", "Return ± SE", "CPU s", "LightGBM's return", "Its CPU s"]


class Visit(NamedTuple):
    symptoms: np.ndarray
    treatment: int
    reward: float


Episode = list[Visit]
Policy = Callable[[Episode, np.ndarray], int]


def episodes(environment: envs.EpiCare, policy: Policy, patients: int, seed: int) -> Iterator[Episode]:
    # EpiCare draws its patients from numpy's global generator.
    np.random.seed(seed)
    for _ in range(patients):
        visits: Episode = []
        symptoms, done = environment.reset(), False
        while not done:
            treatment = policy(visits, symptoms)
            after, reward, done, _ = environment.step(treatment)
            visits.append(Visit(symptoms, treatment, float(reward)))
            symptoms = after
        yield visits


def trial_records(environment: envs.EpiCare, patients: int) -> list[Episode]:
    trial = policies.ClinicalTrial(environment)
    return list(episodes(environment, lambda _, symptoms: trial.get_treatment(symptoms), patients, seed=0))


def mean_return(environment: envs.EpiCare, policy: Policy, patients: int) -> str:
    totals = [sum(visit.reward for visit in visits) for visits in episodes(environment, policy, patients, seed=1)]
    returns = 100 * np.array(totals) / REMISSION_REWARD
    return f"{returns.mean():.1f} ± {returns.std() / np.sqrt(patients):.1f}"


def context(symptoms: np.ndarray) -> Document:
    return dict(zip(SYMPTOMS, symptoms.tolist(), strict=True))


def given(visit: Visit) -> Document:
    return {"treatment": TREATMENTS[visit.treatment], "outcome": visit.reward}


def regimen_cells(regimen: Regimen, environment: envs.EpiCare, records: list[Episode], patients: int) -> list[str]:
    table = pd.DataFrame(
        {"patient": patient, "time": time} | context(visit.symptoms) | given(visit)
        for patient, visits in enumerate(records)
        for time, visit in enumerate(visits)
    )
    model = train(regimen, table, SYMPTOMS, goal="maximize", patient="patient", time="time")
    with served(regimen, model) as adviser:

        def policy(visits: Episode, symptoms: np.ndarray) -> int:
            history = [{"context": context(visit.symptoms)} | given(visit) for visit in visits]
            return TREATMENTS.index(first_option(adviser.ask({"history": history, "context": context(symptoms)})))

        return [mean_return(environment, policy, patients), number(model.cpu_seconds)]


def summary(visits: Episode, symptoms: np.ndarray) -> np.ndarray:
    """The symptoms, their mean so far, the last treatment, and how often each has been tried."""
    tried = [visit.treatment for visit in visits]
    usual = np.mean([*(visit.symptoms for visit in visits), symptoms], axis=0)
    return np.r_[symptoms, usual, tried[-1] if tried else -1, [tried.count(index) for index in range(len(TREATMENTS))]]


def lightgbm_cells(environment: envs.EpiCare, records: list[Episode], patients: int) -> list[str]:
    """One model of the next reward for each treatment."""
    x = np.array([summary(visits[:time], visit.symptoms) for visits in records for time, visit in enumerate(visits)])
    treatment, reward = np.array([(visit.treatment, visit.reward) for visits in records for visit in visits]).T
    settings = {"num_leaves": 8, "learning_rate": 0.05, "min_data_in_leaf": 20} | QUIET_ON_ONE_THREAD
    arms = [treatment == index for index in range(len(TREATMENTS))]
    started = process_time()
    fits = [lightgbm.train(settings, lightgbm.Dataset(x[arm], reward[arm]), 100) for arm in arms]
    seconds = process_time() - started

    def policy(visits: Episode, symptoms: np.ndarray) -> int:
        asked = summary(visits, symptoms)[None]
        return int(np.argmax([fit.predict(asked)[0] for fit in fits]))

    return [mean_return(environment, policy, patients), number(seconds)]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--environments", nargs="+", type=int, choices=ENVIRONMENTS, default=ENVIRONMENTS)
    parser.add_argument("--patients", type=int, default=2_048, help="in the trial")
    parser.add_argument("--treated", type=int, default=1_000, help="how many new patients each method treats")
    arguments = parser.parse_args()

    def rows(regimen: Regimen) -> Iterator[list[object]]:
        for seed in arguments.environments:
            environment = envs.EpiCare(seed=seed, patient_modifiers=False)
            records = trial_records(environment, arguments.patients)
            ours = regimen_cells(regimen, environment, records, arguments.treated)
            yield [seed, *ours, *lightgbm_cells(environment, records, arguments.treated)]

    with open_regimen(arguments.binary) as regimen:
        print_table(f"EpiCare, after a trial of {arguments.patients:,} patients", HEADER, rows(regimen))


if __name__ == "__main__":
    main()
