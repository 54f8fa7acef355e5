"""Public trials and cohorts, each with the answer of a standard analysis with robust errors."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

PBC_LABS = ["bili", "chol", "albumin", "alk.phos", "ast", "platelet", "protime"]
STROKE_FEATURES = ["AGE", "SEX", "RDELAY", "RCONSC", "RSBP", "STYPE", "RVISINF"]
SMOKING_FEATURES = ["sex", "age", "race", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]
INTENSIVE_FEATURES = [
    *("age", "sex", "race", "edu", "category", "carcinoma", "no_resus", "surv2md1", "das2d3pc", "aps", "scoma1"),
    *("meanbp1", "wblc1", "hrt1", "resp1", "temp1", "pafi1", "alb1", "hema1", "bili1", "crea1", "paco21", "ph1"),
    *("cardiohx", "chfhx", "dementhx", "psychhx", "chrpulhx", "renalhx", "liverhx", "gibledhx", "malighx", "immunhx"),
    *("transhx", "amihx", "sod1", "pot1", "weight_kg", "insurance_class", "income", "resp", "card", "neuro", "gastr"),
    *("renal", "meta", "hema", "seps", "trauma", "ortho"),
]
HIV_FEATURES = ["age", "wtkg", "karnof", "gender", "symptom", "str2", "cd40", "cd80"]


@dataclass(frozen=True)
class Trial:
    """`table` has a `patient`, a `treatment` and an `outcome`. `answers` holds each treatment's value, low and high."""

    name: str
    table: pd.DataFrame
    features: list[str]
    answers: dict[str, tuple[float, float, float]]
    options: dict[str, object] = field(default_factory=dict)

    def shuffled(self, rng: np.random.Generator) -> pd.DataFrame:
        """Each patient gets another's treatment, so nothing is left to find."""
        arms = self.table.groupby("patient").treatment.first()
        return self.table.assign(treatment=self.table.patient.map(pd.Series(rng.permutation(arms), arms.index)))


def roles(table: pd.DataFrame, treatment: str, outcome: str, patient: str | None = None) -> pd.DataFrame:
    named = table.assign(patient=table[patient] if patient else range(len(table)))
    return named.assign(treatment=table[treatment], outcome=table[outcome])


def liver(data: Path, lab: str) -> Trial:
    table = roles(pd.read_csv(data / "trials/pbcseq.csv"), "trt", lab, "id")
    answers = {"1": (-0.04, -0.90, 0.82)} if lab == "bili" else {}
    options: dict[str, object] = {"time": "day", "time_unit": "days", "outcome_at": "next_visit"}
    return Trial(f"pbcseq {lab}", table, ["age", "sex", "edema"], answers, options)


def strokes(data: Path) -> Iterator[Trial]:
    table = pd.read_csv(data / "trials/IST.csv.gz", encoding="latin1", low_memory=False)
    known = table[table.OCCODE.between(1, 4)]
    aspirin = roles(known.assign(poor=(known.OCCODE <= 2).astype(int)), "RXASP", "poor")
    yield Trial("IST aspirin", aspirin, STROKE_FEATURES, {"Y": (-0.013, -0.025, -0.001)})
    heparin = table.assign(RXHEP=table.RXHEP.replace("H", "M"))
    for event, answer in [("H14", (0.013, 0.009, 0.017)), ("ISC14", (-0.002, -0.007, 0.003))]:
        yield Trial(f"IST {event}", roles(heparin, "RXHEP", event), STROKE_FEATURES, {"M": answer})


def small_trials(data: Path) -> Iterator[Trial]:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(data / f"trials/{name}.csv")

    weeks = read("schizophrenia")
    weeks = weeks.assign(baseline=weeks.id.map(weeks[weeks.Week == 0].set_index("id").imps79))
    weeks = roles(weeks[weeks.Week > 0], "TxDrug", "imps79", "id")
    yield Trial("schizophrenia", weeks, ["baseline"], {"1": (-0.94, -1.16, -0.72)})
    lungs = roles(read("respiratory").assign(key=lambda it: 1000 * it.center + it.id), "treat", "outcome", "key")
    yield Trial("respiratory", lungs, ["center", "sex", "age", "baseline"], {"A": (0.24, 0.12, 0.37)})
    months = read("BtheB").melt(["rownames", "drug", "length", "treatment", "bdi.pre"])
    months = roles(months, "treatment", "value", "rownames")
    yield Trial("BtheB", months, ["drug", "length", "bdi.pre"], {"BtheB": (-2.4, -5.7, 1.0)})
    lesions = ["gender", "baseline_condition", "baseline_cavitation"]
    yield Trial("strep_tb", roles(read("strep_tb"), "arm", "rad_num"), lesions, {"Streptomycin": (1.54, 0.88, 2.19)})
    yield Trial("epilepsy", roles(read("epilepsy"), "treatment", "seizure.rate", "subject"), ["base", "age"], {})
    nights = roles(read("sleep"), "group", "extra", "ID")
    yield Trial("sleep", nights, [], {})
    alternated = nights.assign(night=(nights.group + nights.ID) % 2)
    yield Trial("sleep alternated", alternated, [], {"2": (1.58, 0.70, 2.46)}, {"time": "night"})


def others(data: Path) -> Iterator[Trial]:
    smokers = roles(pd.read_csv(data / "trials/nhefs.csv"), "qsmk", "wt82_71")
    yield Trial("nhefs", smokers, SMOKING_FEATURES, {"1": (3.4, 2.4, 4.3)})
    yield Trial("actg175", roles(pd.read_csv(data / "actg175/ACTG175.txt", sep=" "), "arms", "cd420"), HIV_FEATURES, {})
    intensive = roles(pd.read_stata(data / "trials/rhc.dta"), "rhc", "death_d30")
    yield Trial("rhc", intensive, INTENSIVE_FEATURES, {"Yes": (0.058, 0.030, 0.086)})
    days = pd.read_csv(data / "asip/ASIP_data_Nof1_BB.csv")
    days = roles(days, "intervention_period", "survey1_question1_response", "manuscript_ID")
    yield Trial("asip", days, [], {"1": (-0.07, -0.45, 0.32)}, {"time": "current_day_of_study"})


def all_trials(data: Path) -> dict[str, Trial]:
    trials = [*(liver(data, lab) for lab in PBC_LABS), *strokes(data), *small_trials(data), *others(data)]
    return {trial.name: trial for trial in trials}
