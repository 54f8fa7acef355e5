"""Compares regimen's regret with MABWiser's where the outcome is only yes or no. Regret is in probability."""

from harness.regimen import argument_parser, open_regimen
from peers.diseases import YES_NO
from peers.tuning import YES_NO_PEERS
from regret import print_shares
from sections import bandits, models
from sections.study import Study


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--tune", action="store_true", help="search the peers' grids, and update peers/settings.json")
    parser.add_argument("--seeds", type=int, default=1, help="how many sets of logs to train on")
    arguments = parser.parse_args()
    with open_regimen(arguments.binary) as regimen:
        study = Study(regimen, list(YES_NO), quick=False, training_seeds=arguments.seeds)
        if arguments.tune:
            bandits.tune(study, YES_NO_PEERS)
        peers = bandits.peers(study, YES_NO_PEERS)
        print_shares(study, models.ours(study, cohort=1_000), peers)


if __name__ == "__main__":
    main()
