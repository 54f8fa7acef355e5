"""regimen's own models and baselines, through its command line."""

from collections import defaultdict
from statistics import mean
from typing import Any

from harness.markdown import print_table
from sections.study import COHORT_SEED, LOGGED_PATIENTS, ROUNDS, Regret, Regrets, Study, print_regrets

SELECTIONS = ("sampling", "information")
CHECKS = ("interval_coverage", "first_probability_best", "first_was_best")
THESIS_MODELS: dict[str, dict[str, object]] = {
    "Thesis, discrete, K = 10": {"latent": "discrete", "latent_size": 10},
    "Thesis, continuous": {"latent": "continuous"},
}


def simulate(study: Study, simulator: str, patients: int, seed: int = 0, **options: object) -> dict[str, Any]:
    defaults = {"rounds": ROUNDS[-1], "baselines": [], "seed": COHORT_SEED + seed}
    return study.regimen.simulate(simulator, patients=patients, **(defaults | options))


def ours(study: Study, cohort: int = 10_000) -> Regrets:
    patients, seeds, checkups, by_seed = study.patients(cohort), study.seeds(study.training_seeds), [], []
    regrets: Regrets = defaultdict(dict)
    for simulator in study.simulators:
        models = {
            seed: study.regimen.train(simulator, patients=study.patients(LOGGED_PATIENTS), seed=seed) for seed in seeds
        }
        for selection in SELECTIONS:
            results = [
                simulate(study, simulator, patients, seed, model=model, selection=selection)["model"]
                for seed, model in models.items()
            ]
            regrets[f"regimen, `{selection}`"][simulator] = Regret.pooled(
                [Regret.of_result(result) for result in results]
            )
            by_seed.append([simulator, selection, *map(Regret.of_result, results)])
            for at_round in zip(*(result["checkups"] for result in results), strict=True):
                checks = (f"{mean(checkup[check] for checkup in at_round):.3f}" for check in CHECKS)
                checkups.append([simulator, selection, at_round[0]["round"], *checks])
    print_regrets(f"The default model, {len(seeds)} training seeds × {patients:,} new patients", study, regrets)
    print_table("The same, by training seed", ["Simulator", "Selection", *map(str, seeds)], by_seed)
    header = ["Simulator", "Selection", "Round", "90% intervals cover", "First's `probability_best`", "First was best"]
    print_table("Calibration under its own policy", header, checkups)
    return regrets


def thesis(study: Study) -> Regrets:
    patients, brief = study.patients(1_000), {"max_epochs": 1, "width": 16} if study.quick else {}
    regrets: Regrets = defaultdict(dict)
    for simulator in study.simulators:
        results = {}
        for name, options in THESIS_MODELS.items():
            model = study.regimen.train(simulator, patients=study.patients(LOGGED_PATIENTS), **options, **brief)
            results[name] = simulate(study, simulator, patients, model=model)["model"]
        results |= simulate(study, simulator, patients, baselines=["thompson", "perfect_model"])
        for name, result in results.items():
            regrets[name][simulator] = Regret.of_result(result)
    print_regrets(f"The thesis's models and baselines, {patients:,} new patients", study, regrets)
    return regrets


def small(study: Study) -> Regrets:
    """Its rounds and measure differ from the other sections', so it adds nothing to their comparison."""
    simulator, visits, noise, seeds = "alzheimer_six", 5, 10, study.seeds(20)
    ratios = defaultdict(list)
    for seed in seeds:
        model = study.regimen.train(simulator, patients=700, visits=visits, outcome_noise=noise, seed=seed)
        options = {"model": model, "rounds": visits, "outcome_noise": noise, "baselines": ["best_single"]}
        for selection in SELECTIONS:
            results = simulate(study, simulator, study.patients(10_000), seed, selection=selection, **options)
            totals = {name: result["cumulative_regret"][-1]["value"] for name, result in results.items()}
            ratios[selection].append(totals["model"] / totals["best_single"])
    print_table(
        f"700 patients × {visits} visits, six subtypes, noise of SD {noise}: regret as a share of `best_single`'s",
        ["Selection", "Mean", "By dataset"],
        ([name, f"{mean(each):.3f}", " ".join(f"{ratio:.2f}" for ratio in each)] for name, each in ratios.items()),
    )
    return {}
