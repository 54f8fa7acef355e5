"""The check that the peers' numpy simulators behave as the binary's do."""

import sys
from typing import NamedTuple

import numpy as np

from harness.markdown import print_table
from peers.cohort import draw
from peers.depression import cohort_of
from peers.diseases import DISEASES, Context, Disease
from sections.study import COHORT_SEED, Regret, Study

# Wide enough that two dozen comparisons of equal means pass together.
STANDARD_ERRORS_ALLOWED = 4


class Port(NamedTuple):
    simulator: str
    disease: Disease
    # For `regimen simulate`.
    options: dict[str, object]


class Baseline:
    """Gives the clinicians' usual treatments, or else any treatment."""

    def __init__(self, disease: Disease, usual_share: float) -> None:
        self.disease, self.usual_share, self.random = disease, usual_share, np.random.default_rng(0)

    def choose(self, context: Context) -> np.ndarray:
        usual = self.disease.usual_treatments(context)
        chances = self.usual_share * usual / usual.sum(1, keepdims=True) + (1 - self.usual_share) / usual.shape[1]
        return draw(chances, self.random)

    def learn(self, treatments: np.ndarray, outcomes: np.ndarray) -> None:
        pass


def ported_baselines(disease: Disease, patients: int, rounds: tuple[int, int]) -> dict[str, Regret]:
    cumulative = {
        name: cohort_of(disease, patients, COHORT_SEED).cumulative_regret(Baseline(disease, usual_share), rounds[-1])
        for name, usual_share in {"uniform": 0.0, "logged_care": 0.9}.items()
    }
    # No treatment changes a later visit's regrets, so one pass scores every single treatment.
    cohort, visits = cohort_of(disease, patients, COHORT_SEED), []
    for _ in range(rounds[-1]):
        visits.append(cohort.regrets)
        cohort.treat(np.zeros(patients, int))
    singles = np.cumsum(visits, 0)
    cumulative["best_single"] = singles[..., singles[-1].mean(0).argmin()]
    return {name: Regret.of_patients(regrets, rounds) for name, regrets in cumulative.items()}


def check_port(study: Study) -> None:
    check_ports(study, {simulator: Port(simulator, DISEASES[simulator], {}) for simulator in study.simulators})


def check_ports(study: Study, ports: dict[str, Port]) -> None:
    patients, rows, gaps = study.patients(10_000), [], []
    for label, (simulator, disease, options) in ports.items():
        ported = ported_baselines(disease, patients, study.rounds)
        results = study.regimen.simulate(
            simulator, patients=patients, rounds=study.rounds[-1], baselines=list(ported), **options
        )
        for name, port in ported.items():
            binary = Regret.of_result(results[name], study.rounds)
            gaps.append(max(abs(port.means - binary.means) / np.hypot(port.errors, binary.errors)))
            rows.append([label, name, port, binary, f"{gaps[-1]:.1f}"])
    header = ["Simulator", "Baseline", "numpy", "regimen", "Standard errors apart"]
    print_table(f"The numpy simulators against the binary's, {patients:,} patients", header, rows)
    if max(gaps) > STANDARD_ERRORS_ALLOWED:
        sys.exit("the numpy simulators in peers/ no longer match the binary's")
