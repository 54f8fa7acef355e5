"""Compares regret in symptoms plus weighted side effects, over 20 visits of the `depression` simulator.

One model serves every weight. The bandits are given the weighted sum, and are tuned and trained anew for each weight.
`perfect_model` always samples with one draw, so the model is also run by that rule.
"""

from collections import defaultdict

from harness.markdown import print_table
from harness.regimen import argument_parser, open_regimen
from peers.depression import WeightedSum
from peers.tuning import PEERS, chosen_settings, keep_settings
from sections.bandits import TUNING_SEED
from sections.models import simulate
from sections.port import Port, check_ports
from sections.study import COHORT_SEED, LOGGED_PATIENTS, Regret, Regrets, Study, print_regrets

SIMULATOR = "depression"
ROUNDS = (6, 20)
# By the names that their peers' settings are kept under.
SUMS = {f"{SIMULATOR}, weight {weight}": WeightedSum(weight) for weight in (0.3, 1, 3)}
ONE_DRAW, PERFECT = "regimen, `sampling`, one draw", "perfect_model"
RULES: dict[str, dict[str, object]] = {
    "regimen, `sampling`": {"selection": "sampling"},
    "regimen, `information`": {"selection": "information"},
    ONE_DRAW: {"selection": "sampling", "draws": 1},
}
BASELINES = [PERFECT, "thompson", "linear_thompson", "linear_thompson_first", "best_single"]


def weights(name: str) -> dict[str, object]:
    return {"weights": f"side_effects:{SUMS[name].weight}"}


def pooled(by_seed: dict[tuple[str, str], list[Regret]]) -> Regrets:
    regrets: Regrets = defaultdict(dict)
    for (policy, name), each in by_seed.items():
        regrets[policy][name] = Regret.pooled(each)
    return regrets


def tune(study: Study) -> None:
    table = study.regimen.sample(SIMULATOR, patients=LOGGED_PATIENTS, seed=TUNING_SEED)
    for name, disease in SUMS.items():
        logs, kept = disease.logs(table), chosen_settings().get(name, {})
        tuned = {peer: PEERS[peer].tune(logs, kept.get(peer, {}), ROUNDS[-1], TUNING_SEED) for peer in PEERS}
        keep_settings(name, tuned)


def peers(study: Study) -> Regrets:
    check_ports(study, {name: Port(SIMULATOR, disease, weights(name)) for name, disease in SUMS.items()})
    patients, seeds, by_seed = study.patients(2_000), study.seeds(study.training_seeds), defaultdict(list)
    for seed in seeds:
        table = study.regimen.sample(SIMULATOR, patients=study.patients(LOGGED_PATIENTS), seed=seed)
        for name, disease in SUMS.items():
            logs = disease.logs(table)
            for peer, settings in chosen_settings()[name].items():
                cumulative = PEERS[peer].regret(logs, settings, patients, ROUNDS[-1], COHORT_SEED + seed)
                by_seed[peer, name].append(Regret.of_patients(cumulative, ROUNDS))
    regrets = pooled(by_seed)
    print_regrets(f"Peers, {len(seeds)} training seeds × {patients:,} new patients", study, regrets)
    return regrets


def ours(study: Study) -> Regrets:
    patients, seeds, by_seed = study.patients(5_000), study.seeds(study.training_seeds), defaultdict(list)
    for seed in seeds:
        model = study.regimen.train(SIMULATOR, patients=study.patients(LOGGED_PATIENTS), seed=seed)
        for name in SUMS:
            options = weights(name) | {"rounds": ROUNDS[-1]}
            results = {
                policy: simulate(study, SIMULATOR, patients, seed, model=model, **rule, **options)["model"]
                for policy, rule in RULES.items()
            }
            results |= simulate(study, SIMULATOR, patients, seed, baselines=BASELINES, **options)
            for policy, result in results.items():
                by_seed[policy, name].append(Regret.of_result(result, ROUNDS))
    regrets = pooled(by_seed)
    print_regrets(f"regimen and its baselines, {len(seeds)} training seeds × {patients:,} new patients", study, regrets)
    return regrets


def print_shares(ours: Regrets, peers: Regrets) -> None:
    rows = []
    for name in SUMS:
        last = {policy: regrets[name].means[-1] for policy, regrets in (ours | peers).items()}
        best = min(peers, key=last.__getitem__)
        shares = (f"{last[policy] / last[best]:.2f}" for policy in RULES)
        rows.append([name, f"{last[ONE_DRAW] / last[PERFECT]:.2f}", best, *shares])
    header = ["Simulator", f"One draw ÷ `{PERFECT}`", "Best peer", *(f"{policy} ÷ best peer" for policy in RULES)]
    print_table(f"Regret at round {ROUNDS[-1]}, as shares", header, rows)


def main() -> None:
    sections = {"peers": peers, "ours": ours}
    parser = argument_parser(__doc__, sections)
    parser.add_argument("--tune", action="store_true", help="search the peers' grids, and update peers/settings.json")
    parser.add_argument("--seeds", type=int, default=3, help="how many sets of logs to train on")
    arguments = parser.parse_args()
    with open_regimen(arguments.binary) as regimen:
        study = Study(regimen, list(SUMS), arguments.quick, arguments.seeds, ROUNDS)
        if arguments.tune:
            tune(study)
        regrets = {name: sections[name](study) for name in arguments.only}
        if regrets.keys() == sections.keys():
            print_shares(regrets["ours"], regrets["peers"])


if __name__ == "__main__":
    main()
