"""Scores individual effects on benchmarks that others wrote, beside LightGBM, BART and a causal forest.

√PEHE is the error of the individual effect, over all pairs of treatments. Regret is the true loss from picking the
treatment whose estimate is best. The method `none` takes all treatments to be equal, and so picks at random.
BART and the forest need R, with dbarts and grf.
"""

import os
import shutil
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness.markdown import print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from outside.methods import Fitted, fit_bart, fit_grf, fit_lightgbm, fit_regimen, no_effects
from outside.problems import REPLICATIONS, Problem, acic, hu, ihdp, nie_wager, zhou
from outside.scores import SCORE_HEADER, Score
from outside.sepsis import icu_sepsis

FROM_FILES: dict[str, Callable[[Path, int], Problem]] = {"acic": acic, "ihdp": ihdp, "icu_sepsis": icu_sepsis}
SIMULATED: dict[str, Callable[[int], Problem]] = {f"nie_wager_{setup}": partial(nie_wager, setup) for setup in "ABCD"}
SIMULATED |= {"hu": hu, "zhou": zhou}
BENCHMARKS = [*FROM_FILES, *SIMULATED]
IN_R = ["BART", "grf"]
METHODS = ["regimen", "LightGBM", *IN_R, "none"]


def parse_arguments() -> Namespace:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--replications", nargs="+", type=int, choices=REPLICATIONS, default=REPLICATIONS)
    parser.add_argument("--questions", type=int, default=1_000, help="the most held-out patients to ask about")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("REGIMEN_TEST_DATA"), help="holds ihdp/, acic2016/ and icu_sepsis/"
    )
    parser.add_argument("--rscript", default="Rscript", help="a path, or a name on PATH")
    parser.add_argument("--trees", type=int, default=2_000, help="in the causal forest. The default is grf's own")
    arguments = parser.parse_args()
    if arguments.data is None and FROM_FILES.keys() & arguments.only:
        parser.error("IHDP, ACIC and ICU-Sepsis need --data or REGIMEN_TEST_DATA")
    if set(IN_R) & set(arguments.methods) and shutil.which(arguments.rscript) is None:
        print(f"There is no {arguments.rscript}, so BART and grf are left out. Name one with --rscript.\n")
        arguments.methods = [method for method in arguments.methods if method not in IN_R]
    return arguments


def main() -> None:
    arguments = parse_arguments()
    scores: dict[tuple[str, str], list[Score]] = defaultdict(list)

    def load(name: str, replication: int) -> Problem:
        return FROM_FILES[name](arguments.data, replication) if name in FROM_FILES else SIMULATED[name](replication)

    def rows(regimen: Regimen) -> Iterator[list[object]]:
        fits: dict[str, Callable[[Problem], Fitted]] = {
            "regimen": partial(fit_regimen, regimen),
            "LightGBM": fit_lightgbm,
            "BART": partial(fit_bart, arguments.rscript),
            "grf": partial(fit_grf, arguments.rscript, arguments.trees),
            "none": no_effects,
        }
        for name in arguments.only:
            for replication in arguments.replications:
                problem = load(name, replication).first(arguments.questions)
                for method in arguments.methods:
                    estimates, seconds = fits[method](problem)
                    score = estimates.score(problem.truth, problem.goal, seconds)
                    scores[name, method].append(score)
                    yield [name, replication, method, *score.cells()]

    with open_regimen(arguments.binary) as regimen:
        header = ["Benchmark", "Replication", "Method", *SCORE_HEADER]
        print_table("Individual effects on held-out patients", header, rows(regimen))
    means = ([*names, *Score.pooled(runs).cells()] for names, runs in scores.items())
    print_table("Means over the replications, with counts summed", ["Benchmark", "Method", *SCORE_HEADER], means)


if __name__ == "__main__":
    main()
