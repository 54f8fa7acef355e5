"""Sets a card's contrasts on public tables beside standard analyses, and counts its claims on shuffled arms."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from harness.markdown import number, print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from outside.model import TOKEN_MODEL, Document, train
from outside.trial_tables import PBC_LABS, Trial, all_trials

SHUFFLED = [*(f"pbcseq {lab}" for lab in PBC_LABS), "schizophrenia", "respiratory", "epilepsy", "BtheB", "nhefs"]


def card(regimen: Regimen, trial: Trial, table: pd.DataFrame, model: dict[str, object]) -> Document:
    return train(regimen, table, trial.features, patient="patient", goal="minimize", **trial.options, **model).card


def interval(value: float, low: float, high: float) -> str:
    return f"{number(value)} ({number(low)}, {number(high)})"


def agreement(regimen: Regimen, trial: Trial) -> Iterator[list[object]]:
    for contrast in card(regimen, trial, trial.table, TOKEN_MODEL)["contrasts"]:
        named = [trial.name, f"{contrast['treatment']} less {contrast['reference']}"]
        if "reason" in contrast:
            yield [*named, contrast["reason"], "", "", ""]
            continue
        ours = interval(contrast["value"], contrast["low"], contrast["high"])
        if contrast["treatment"] not in trial.answers:
            yield [*named, ours, "", "", ""]
            continue
        value, low, high = trial.answers[contrast["treatment"]]
        gap, width = (contrast["value"] - value) / ((high - low) / 3.92), contrast["high"] - contrast["low"]
        yield [*named, ours, interval(value, low, high), f"{gap:.2f}", f"{width / (high - low):.2f}"]


def false_claims(regimen: Regimen, trial: Trial, shuffles: int, model: dict[str, object]) -> list[object]:
    def claims(seed: int) -> list[bool]:
        shuffled = card(regimen, trial, trial.shuffled(np.random.default_rng(seed)), model)
        gains = [gain for name, gain in shuffled.get("benefit", {}).items() if name.startswith("over_")]
        return [shuffled["treatments_differ"], "modifiers" in shuffled, any(gain["low"] > 0 for gain in gains)]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        difference, modifier, benefit = np.sum(list(pool.map(claims, range(shuffles))), axis=0)
    return [trial.name, shuffles, difference, modifier, "" if model else benefit]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("REGIMEN_TEST_DATA"), help="holds trials/")
    parser.add_argument("--shuffles", type=int, default=200)
    parser.add_argument("--no-benefit", action="store_true", help="much quicker, since no real model is trained")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("the tables need --data or REGIMEN_TEST_DATA")
    trials, model = all_trials(arguments.data), TOKEN_MODEL if arguments.no_benefit else {}
    with open_regimen(arguments.binary) as regimen:
        header = ["Table", "Contrast", "regimen", "Standard analysis", "Gap, in its SE", "Ratio of widths"]
        print_table("Contrasts", header, (row for trial in trials.values() for row in agreement(regimen, trial)))
        if arguments.shuffles:
            rows = (false_claims(regimen, trials[name], arguments.shuffles, model) for name in SHUFFLED)
            print_table("False claims", ["Table", "Cards", "A difference", "A modifier", "A benefit"], rows)


if __name__ == "__main__":
    main()
