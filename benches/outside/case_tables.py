"""Made-up tables with known answers. `drug` is the treatment and `y` the outcome, and lower is better."""

import numpy as np
import pandas as pd
from numpy.random import Generator


def trial(rng: Generator, patients: int) -> pd.DataFrame:
    return pd.DataFrame({"age": rng.integers(40, 86, patients), "drug": rng.choice(["A", "B"], patients)})


def harmed(rng: Generator, patients: int = 4_000) -> pd.DataFrame:
    """B helps by 3, but harms by 7 the 8% who are `flagged`."""
    table = trial(rng, patients).assign(flagged=np.where(rng.random(patients) < 0.08, "yes", "no"))
    effect = (table.drug == "B") * np.where(table.flagged == "yes", 7, -3)
    return table.assign(y=table.age / 13 + effect + rng.normal(size=patients))


def long_stays(rng: Generator, patients: int = 2_000) -> pd.DataFrame:
    """Days in hospital: 5 on B, and 4 on A, where 8% stay 40 more, for a mean of 7.2."""
    table = trial(rng, patients)
    on_a = table.drug == "A"
    usual = np.where(on_a, 4, 5) + rng.normal(size=patients)
    return table.assign(y=usual + on_a * (rng.random(patients) < 0.08) * rng.normal(40, 5, patients))


def costs(rng: Generator, patients: int = 2_000) -> pd.DataFrame:
    """Lognormal, with means of 8,267 on A and 6,124 on B."""
    table = trial(rng, patients)
    return table.assign(y=np.round(rng.lognormal(np.where(table.drug == "A", 8.3, 8), 1.2)))


def coded_1_2(rng: Generator, patients: int = 2_000) -> pd.DataFrame:
    """1 is alive and 2 dead: 1.10 on A and 1.04 on B."""
    table = trial(rng, patients)
    return table.assign(y=1 + (rng.random(patients) < np.where(table.drug == "A", 0.10, 0.04)))


def u_shaped(rng: Generator, patients: int = 3_000) -> pd.DataFrame:
    """B is 1 better for all, and goes to the sick, whose potassium is high or low."""
    z = rng.normal(size=patients)
    on_b = rng.random(patients) < np.where(abs(z) > 1, 0.8, 0.2)
    y = 10 + 2 * z**2 - on_b + rng.normal(0, 2, patients)
    return pd.DataFrame({"potassium": 4.2 + 0.6 * z, "drug": np.where(on_b, "B", "A"), "y": y})


def by_sex(rng: Generator, patients: int = 1_500) -> pd.DataFrame:
    """B is 6 better in women and 6 worse in men."""
    table = trial(rng, patients).assign(sex=rng.choice(["f", "m"], patients))
    suits = (table.drug == "B") == (table.sex == "f")
    return table.assign(y=140 + np.where(suits, -3, 3) + rng.normal(0, 5, patients))


def later_era(rng: Generator, patients: int = 2_000) -> pd.DataFrame:
    """B is 2 worse, and came in after five years, while all outcomes improved. `visit` is a date."""
    day = rng.integers(0, 3650, patients)
    on_b = (day > 1825) & (rng.random(patients) < 0.7)
    visit = pd.Timestamp("2014-01-01") + pd.to_timedelta(day, "D")
    table = pd.DataFrame({"patient": range(patients), "visit": visit, "age": rng.integers(40, 86, patients)})
    y = 150 - 1.5 * day / 365 + 2 * on_b + rng.normal(0, 6, patients)
    return table.assign(drug=np.where(on_b, "B", "A"), y=y)


def no_overlap(rng: Generator, patients: int = 1_000) -> pd.DataFrame:
    """The drugs are equal. B was given from the age of 65 and A below it."""
    age = rng.integers(40, 86, patients)
    y = 120 + 0.02 * (age - 40) ** 2 + rng.normal(0, 5, patients)
    return pd.DataFrame({"age": age, "drug": np.where(age >= 65, "B", "A"), "y": y})
