"""Vowpal Wabbit and MABWiser, trained on the same logs as regimen."""

import sys
from collections import defaultdict

from harness.markdown import print_table
from peers.diseases import DISEASES
from peers.logs import Logs
from peers.tuning import PEERS, Peer, chosen_settings, keep_settings
from sections.port import check_port
from sections.study import COHORT_SEED, LOGGED_PATIENTS, ROUNDS, Regret, Regrets, Study, print_regrets

# Tuning sees neither the logs nor the patients that are reported on.
TUNING_SEED = 100


def logs_of(study: Study, simulator: str, seed: int) -> Logs:
    return Logs.read(
        DISEASES[simulator], study.regimen.sample(simulator, patients=study.patients(LOGGED_PATIENTS), seed=seed)
    )


def tune(study: Study, field: dict[str, Peer] = PEERS) -> None:
    for simulator in study.simulators:
        logs, kept = logs_of(study, simulator, TUNING_SEED), chosen_settings().get(simulator, {})
        tuned = {name: peer.tune(logs, kept.get(name, {}), ROUNDS[-1], TUNING_SEED) for name, peer in field.items()}
        keep_settings(simulator, tuned)


def peers(study: Study, field: dict[str, Peer] = PEERS) -> Regrets:
    check_port(study)
    if untuned := set(study.simulators) - chosen_settings().keys():
        sys.exit(f"the peers have no settings for {', '.join(untuned)}: add --tune")
    patients, seeds, rows = study.patients(1_000), study.seeds(study.training_seeds), []
    regrets: Regrets = defaultdict(dict)
    for simulator in study.simulators:
        logs = {seed: logs_of(study, simulator, seed) for seed in seeds}
        for name, settings in chosen_settings()[simulator].items():
            by_seed = [
                Regret.of_patients(field[name].regret(logs[seed], settings, patients, ROUNDS[-1], COHORT_SEED + seed))
                for seed in seeds
            ]
            regrets[name][simulator] = Regret.pooled(by_seed)
            totals = ", ".join(f"{regret.means[-1]:.1f}" for regret in by_seed)
            rows.append([simulator, name, totals, ", ".join(f"{key} `{value}`" for key, value in settings.items())])
    print_regrets(f"Peers, {len(seeds)} training seeds × {patients:,} new patients", study, regrets)
    header = ["Simulator", "Peer", f"Round {ROUNDS[-1]}, by training seed", "Settings"]
    print_table("The peers' settings, chosen on other logs and patients", header, rows)
    return regrets
