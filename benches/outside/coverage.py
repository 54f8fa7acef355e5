"""Checks a card's intervals on made-up cohorts with curved and time-varying confounding, and dropout.

Severity lasts, and follows the last outcome. Drug B goes to both its extremes, to a high lab value, to those who did
badly and to those who had it. Those who did badly leave. Lower is better.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from harness.markdown import print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from outside.model import TOKEN_MODEL, Model, first_option, questions_with_history, served, train

FEATURES = ["severity", "lab", "marker", "age"]
PATIENTS, VISITS, QUESTIONS = 500, 4, 500
# B's effect is a constant plus a slope times the marker.
EFFECTS = {"none": (0.0, 0.0), "constant": (-0.5, 0.0), "by marker": (-0.2, 0.8)}


def cohort(rng: np.random.Generator, patients: int, effect: tuple[float, float]) -> pd.DataFrame:
    level, marker, age, severity = rng.normal(size=(4, patients))
    last, had_b, stays, visits = np.zeros(patients), np.zeros(patients), np.full(patients, True), []
    for time in range(VISITS):
        log_lab = rng.normal(size=patients)
        chance = expit(1.2 * (abs(severity) - 0.8) + 0.5 * log_lab + 0.3 * last + had_b - 0.5)
        had_b, own_effect = (rng.random(patients) < chance).astype(float), effect[0] + effect[1] * marker
        prognosis = 0.6 * (severity**2 - 1) + 0.7 * log_lab + 0.3 * age + 0.3 * last + 0.5 * level
        last = prognosis + had_b * own_effect + rng.normal(size=patients)
        known = {"severity": severity, "lab": np.exp(log_lab), "marker": marker, "age": 65 + 10 * age}
        given = {"treatment": np.where(had_b, "B", "A"), "outcome": last, "chance": chance, "effect": own_effect}
        visits.append(pd.DataFrame({"patient": range(patients), "time": time} | known | given)[stays])
        stays = stays & (rng.random(patients) > expit(0.4 * last - 2))
        severity = 0.6 * severity + 0.3 * np.tanh(last) + 0.7 * rng.normal(size=patients)
    return pd.concat(visits).sort_values(["patient", "time"], ignore_index=True)


def overstates(regimen: Regimen, model: Model, fresh: pd.DataFrame) -> list[bool]:
    """Whether the lower end of each gain lies above what the model truly gains on new patients."""
    asked = fresh.head(QUESTIONS)
    with served(regimen, model) as adviser:
        picks = [first_option(adviser.ask(it)) for it in questions_with_history(fresh, FEATURES, asked.index)]
    gives_b, gains = np.array(picks) == "B", model.card["benefit"]
    single = float(gains["best_single"] == "B")
    truths = {"over_usual_care": asked.chance - gives_b, "over_best_single": single - gives_b}
    return [gains[name]["low"] > (change * asked.effect).mean() + 1e-9 for name, change in truths.items()]


def judge(regimen: Regimen, fresh: pd.DataFrame, name: str, with_benefit: bool, seed: int) -> list[float]:
    records = cohort(np.random.default_rng([list(EFFECTS).index(name), seed]), PATIENTS, EFFECTS[name])
    options = {"patient": "patient", "time": "time", "goal": "minimize", "reference": "A"}
    model = train(regimen, records, FEATURES, **options, **({} if with_benefit else TOKEN_MODEL))
    contrast, truth = model.card["contrasts"][0], fresh.effect.mean()
    figures = [contrast["low"] <= truth <= contrast["high"], contrast["value"] - truth]
    return figures + (overstates(regimen, model, fresh) if with_benefit else [np.nan] * 2)


def row(regimen: Regimen, name: str, cohorts: int, with_benefit: bool) -> list[object]:
    fresh = cohort(np.random.default_rng(10**6), 100_000, EFFECTS[name])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        figures = list(pool.map(partial(judge, regimen, fresh, name, with_benefit), range(cohorts)))
    holds, errors, *overstated = np.array(figures, dtype=float).T
    counts = [f"{it.sum():.0f}" if with_benefit else "" for it in overstated]
    return [name, cohorts, f"{holds.mean():.3f}", f"{errors.mean():.3f}", f"{errors.std():.3f}", *counts]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cohorts", type=int, default=170, help="for each kind of effect")
    parser.add_argument("--no-benefit", action="store_true", help="much quicker, since no real model is trained")
    arguments = parser.parse_args()
    header = ["Effect", "Cohorts", "95% intervals hold", "Bias", "SD", "Overstates: usual care", "Best single"]
    with open_regimen(arguments.binary) as regimen:
        rows = (row(regimen, name, arguments.cohorts, not arguments.no_benefit) for name in EFFECTS)
        print_table("Contrasts and benefit", header, rows)


if __name__ == "__main__":
    main()
