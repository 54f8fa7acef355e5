"""ICU-Sepsis (Choudhary, Gupta and Thomas, 2024): stays under the clinicians' policy, with 25 treatments.

The MDP rewards only survival, at the end of a stay, which a model of the next outcome cannot be scored on. So the
outcome here is our own choice: the next state's SOFA score, with the scale's worst for death and 0 for survival.
The transition matrix gives its exact mean. The features are the 47 of the state's centre, and its SOFA score.

A treatment that was rare in a state moves patients as the mean of the others does. In a third of the states all tie.
"""

from pathlib import Path

import numpy as np

from outside.problems import Problem, numbered, treatment_names
from records.icu_sepsis import DEATH, SURVIVAL, Sepsis

WORST_SOFA = 24


def icu_sepsis(data: Path, replication: int, patients: int = 1_000) -> Problem:
    """The questions are other patients' visits, in random order."""
    with np.load(data / "icu_sepsis/dynamics.npz") as arrays:
        centres, sofa = arrays["state_cluster_centers"], arrays["sofa_scores"]
    sofa[[DEATH, SURVIVAL]] = WORST_SOFA, 0
    mdp = Sepsis(data)
    stays, treatments = mdp.sample(replication).reset_index(drop=True), treatment_names(mdp.moves.shape[1])
    state = stays.state.to_numpy()
    goes_on = stays.patient.duplicated(keep="last")
    after = np.where(goes_on, np.roll(state, -1), np.where(stays.outcome, SURVIVAL, DEATH))
    features = numbered(centres[state]).assign(sofa=sofa[state])
    given = np.array(treatments)[stays.treatment]
    visits = features.assign(patient=stays.patient, time=stays.visit, treatment=given, outcome=sofa[after])
    held_out = visits.patient >= patients
    asked = np.random.default_rng(replication).permutation(np.flatnonzero(held_out))
    truth = (mdp.moves @ sofa)[state[asked]]
    return Problem(visits[~held_out], features.iloc[asked], truth, treatments, "minimize", visits)
