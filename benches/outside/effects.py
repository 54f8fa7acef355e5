"""Scores individual effects on IHDP, ACIC 2016, and Nie and Wager's setups, beside a LightGBM T-learner."""

import os
from collections.abc import Iterator
from pathlib import Path
from time import process_time

import numpy as np

from harness.markdown import number, print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from outside.boosting import boosted, matrices
from outside.model import served, train
from outside.problems import REPLICATIONS, TREATMENTS, Problem, acic, ihdp, nie_wager
from outside.scores import CLAIMS_HEADER, Estimates, root_pehe

FROM_FILES = {"acic": acic, "ihdp": ihdp}
BENCHMARKS = [*FROM_FILES, *(f"nie_wager_{setup}" for setup in "ABCD")]
HEADER = ["Benchmark", "Replication", "√PEHE", *CLAIMS_HEADER, "CPU s", "LightGBM's √PEHE", "Its CPU s"]


def regimen_cells(regimen: Regimen, problem: Problem) -> list[str]:
    model = train(regimen, problem.train, list(problem.test), goal="maximize")
    with served(regimen, model) as adviser:
        answers = [adviser.ask({"context": context}) for context in problem.test.to_dict("records")]
    estimates = Estimates.of(answers, TREATMENTS)
    claims = estimates.claims(problem.truth, "maximize")
    return [root_pehe(estimates.mean, problem.truth), *claims, number(model.cpu_seconds)]


def t_learner_cells(problem: Problem) -> list[str]:
    x, asked = matrices(problem.train[list(problem.test)], problem.test)
    outcome, treatment = problem.train.outcome.to_numpy(), problem.train.treatment.to_numpy()
    started = process_time()
    fits = [boosted(x[treatment == name], outcome[treatment == name]) for name in TREATMENTS]
    seconds = process_time() - started
    return [root_pehe(np.column_stack([fit(asked) for fit in fits]), problem.truth), number(seconds)]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--replications", nargs="+", type=int, choices=REPLICATIONS, default=REPLICATIONS)
    parser.add_argument("--questions", type=int, default=1_000, help="the most held-out patients to ask about")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("REGIMEN_TEST_DATA"), help="holds ihdp/ and acic2016/"
    )
    arguments = parser.parse_args()
    if arguments.data is None and FROM_FILES.keys() & arguments.only:
        parser.error("IHDP and ACIC need --data or REGIMEN_TEST_DATA")

    def load(name: str, replication: int) -> Problem:
        return FROM_FILES[name](arguments.data, replication) if name in FROM_FILES else nie_wager(name[-1], replication)

    def rows(regimen: Regimen) -> Iterator[list[object]]:
        for name in arguments.only:
            for replication in arguments.replications:
                problem = load(name, replication).first(arguments.questions)
                yield [name, replication, *regimen_cells(regimen, problem), *t_learner_cells(problem)]

    with open_regimen(arguments.binary) as regimen:
        print_table("Individual effects on held-out patients", HEADER, rows(regimen))


if __name__ == "__main__":
    main()
