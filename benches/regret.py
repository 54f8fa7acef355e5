"""Compares regimen's regret with that of Vowpal Wabbit, MABWiser and the thesis's models, on simulated patients."""

from collections.abc import Callable

from harness.markdown import print_table
from harness.regimen import argument_parser, open_regimen
from peers.diseases import SCORED
from peers.tuning import chosen_settings
from sections import bandits, models
from sections.study import ROUNDS, Regrets, Study

SECTIONS: dict[str, Callable[[Study], Regrets]] = {
    "peers": bandits.peers,
    "ours": models.ours,
    "thesis": models.thesis,
    "small": models.small,
}


def print_shares(study: Study, ours: Regrets, peers: Regrets) -> None:
    rows = []
    for simulator in study.simulators:
        least, peer = min((regrets[simulator].means[-1], name) for name, regrets in peers.items())
        rows.append([simulator, peer, *(f"{regrets[simulator].means[-1] / least:.2f}" for regrets in ours.values())])
    print_table(f"Regret at round {ROUNDS[-1]} as a share of the best peer's", ["Simulator", "Best peer", *ours], rows)


def main() -> None:
    parser = argument_parser(__doc__, SECTIONS)
    tuned = [simulator for simulator in chosen_settings() if simulator in SCORED]
    parser.add_argument("--simulators", nargs="+", choices=list(SCORED), default=tuned)
    parser.add_argument("--tune", action="store_true", help="search the peers' grids, and update peers/settings.json")
    arguments = parser.parse_args()
    if arguments.tune and arguments.quick:
        parser.error("--tune would keep settings that were chosen on too few logs with --quick")
    with open_regimen(arguments.binary) as regimen:
        study = Study(regimen, arguments.simulators, arguments.quick)
        if arguments.tune:
            bandits.tune(study)
        regrets = {name: SECTIONS[name](study) for name in arguments.only}
        if {"ours", "peers"} <= regrets.keys():
            print_shares(study, regrets["ours"], regrets["peers"])


if __name__ == "__main__":
    main()
