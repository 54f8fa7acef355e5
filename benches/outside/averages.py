"""Scores the card's contrast on ACIC 2016, beside grf's `average_treatment_effect`. Needs R, with grf."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from harness.markdown import number, print_table
from harness.regimen import argument_parser, open_regimen
from outside.methods import in_r
from outside.model import TOKEN_MODEL, train
from outside.problems import REPLICATIONS, acic
from outside.scores import root_mean_square


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("REGIMEN_TEST_DATA"), help="holds acic2016/")
    parser.add_argument("--rscript", default="Rscript", help="a path, or a name on PATH")
    parser.add_argument("--trees", type=int, default=2_000, help="in the causal forest. The default is grf's own")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("ACIC needs --data or REGIMEN_TEST_DATA")
    errors = []
    with open_regimen(arguments.binary) as regimen:
        for replication in REPLICATIONS:
            problem = acic(arguments.data, replication)
            means = pd.read_csv(arguments.data / f"acic2016/zymu_{replication + 1}.csv").loc[problem.train.index]
            truth = (means.mu1 - means.mu0).mean()
            contrast = train(regimen, problem.train, problem.features, goal="maximize", **TOKEN_MODEL).card[
                "contrasts"
            ][0]
            forest = in_r(arguments.rscript, problem, "average", arguments.trees)[0][0]
            errors.append([contrast["value"] - truth, forest - truth])
    rows = [[replication, *map(number, pair)] for replication, pair in enumerate(errors)]
    overall = ["Root mean square", *(number(root_mean_square(column)) for column in np.transpose(errors))]
    print_table("The error of the average effect", ["Replication", "regimen", "grf"], [*rows, overall])


if __name__ == "__main__":
    main()
