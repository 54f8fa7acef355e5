"""A summary of fixed length, for a learner with no memory. It uses only what the records show."""

import numpy as np

from hiv.facts import CONTENTS, DRUGS, MUTATIONS, RISK_GROUPS


class History:
    def __init__(self, patients: int) -> None:
        self.latest_mutations, self.all_mutations = np.zeros((2, patients, len(MUTATIONS)))
        self.all_drugs, self.failed_drugs = np.zeros((2, patients, len(DRUGS)), bool)
        self.first_load: np.ndarray | None = None

    def observe(self, context: np.ndarray, last_regimens: np.ndarray) -> np.ndarray:
        """Takes a visit in, and gives the summary. The last reward is a function of these inputs."""
        (load, cd4, age, male, risk_group), mutations = context[:, :5].T, context[:, 5:]
        detectable, drugs = ~np.isnan(mutations[:, :1]), CONTENTS[last_regimens]
        self.first_load = load if self.first_load is None else self.first_load
        self.latest_mutations = np.where(detectable, mutations, self.latest_mutations)
        self.all_mutations = np.maximum(self.all_mutations, self.latest_mutations)
        self.all_drugs, self.failed_drugs = self.all_drugs | drugs, self.failed_drugs | drugs & detectable
        # Each is brought near the scale of the flags.
        numbers = [load - 3, self.first_load - 4.5, (cd4 - 400) / 200, (age - 39) / 20]
        counts = [self.latest_mutations.sum(1) / 5, self.all_mutations.sum(1) / 5]
        person = [male, np.eye(len(RISK_GROUPS))[risk_group.astype(int)]]
        flags = [detectable, self.latest_mutations, self.all_mutations, drugs, self.all_drugs, self.failed_drugs]
        return np.column_stack([*numbers, *counts, *person, *flags]).astype(np.float32)
