"""regimen and its peers. The peers see only the present visit, which in these problems is all that matters."""

import subprocess
import tempfile
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
from scipy.stats import norm

from harness.regimen import Regimen
from outside.boosting import boosted, matrices
from outside.model import served, train
from outside.problems import Problem
from outside.scores import Estimates

# With more treatments than this, some have too few visits for a model of their own.
MOST_SEPARATE_MODELS = 10
# The estimates, and the processor seconds. Those in R include its predictions, which BART makes as it samples.
Fitted = tuple[Estimates, float]


class Arrays(NamedTuple):
    x: np.ndarray
    asked: np.ndarray
    arm: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, problem: Problem) -> "Arrays":
        x, asked = matrices(problem.train[problem.features], problem.test)
        arm = problem.train.treatment.map(problem.treatments.index).to_numpy(int)
        return cls(x, asked, arm, problem.train.outcome.to_numpy())


def fit_regimen(regimen: Regimen, problem: Problem) -> Fitted:
    columns = {} if problem.visits is None else {"patient": "patient", "time": "time"}
    model = train(regimen, problem.train, problem.features, goal=problem.goal, **columns)
    with served(regimen, model) as adviser:
        adviser.offer_rare_treatments()
        answers = [adviser.ask(question) for question in problem.questions()]
    return Estimates.of(answers, problem.treatments), model.cpu_seconds


def fit_lightgbm(problem: Problem) -> Fitted:
    """A model for each treatment or, where they are many, one with the treatment as an input."""
    (x, asked, arm, y), count = Arrays.of(problem), len(problem.treatments)
    started = process_time()
    if count <= MOST_SEPARATE_MODELS:
        fits = [boosted(x[arm == each], y[arm == each]) for each in range(count)]
        seconds = process_time() - started
        return Estimates(np.column_stack([fit(asked) for fit in fits])), seconds
    patient = None if problem.visits is None else problem.train.patient.to_numpy()
    fit = boosted(np.c_[x, np.eye(count)[arm]], y, patient)
    seconds = process_time() - started
    means = [fit(np.c_[asked, np.tile(given, (len(asked), 1))]) for given in np.eye(count)]
    return Estimates(np.column_stack(means)), seconds


def fit_bart(rscript: str, problem: Problem) -> Fitted:
    """dbarts, with the treatment as an input."""
    values, seconds = in_r(rscript, problem, "dbarts")
    return Estimates.of_draws(values.reshape(len(problem.treatments), len(problem.test), -1).T, problem.goal), seconds


def fit_grf(rscript: str, trees: int, problem: Problem) -> Fitted:
    """A causal forest estimates only differences, so it has no intervals for the means."""
    values, seconds = in_r(rscript, problem, "grf", trees)
    columns, count = values.reshape(-1, len(problem.test)).T, len(problem.treatments)
    effects = np.c_[np.zeros(len(columns)), columns[:, : count - 1]]
    if count > 2:
        return Estimates(effects), seconds
    higher = norm.cdf(effects @ [[1, -1], [-1, 1]] / columns[:, 1:])
    return Estimates(effects, probability_best=higher if problem.goal == "maximize" else 1 - higher), seconds


def no_effects(problem: Problem) -> Fitted:
    return Estimates(np.zeros_like(problem.truth)), 0


def in_r(rscript: str, problem: Problem, method: str, *settings: object) -> tuple[np.ndarray, float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, values in Arrays.of(problem)._asdict().items():
            np.savetxt(Path(folder, f"{name}.csv"), values, delimiter=",")
        script = Path(__file__).with_name("forests.R")
        subprocess.run([rscript, script, method, folder, *map(str, settings)], check=True)
        written = np.fromfile(Path(folder, "out.bin"))
    return written[1:], float(written[0])
