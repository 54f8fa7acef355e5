"""The simulator's tables, read from its Rust source so that there is one copy of them."""

import ast
import re
from typing import Any

import numpy as np

from harness.regimen import BENCHES

SOURCE = "\n".join(path.read_text() for path in sorted((BENCHES.parent / "src/simulators/hiv").glob("*.rs")))


def constant(name: str) -> Any:
    """These Rust literals are Python's too."""
    found = re.search(rf"const {name}: [^=]+= (.+?);", SOURCE, re.DOTALL)
    if not found:
        raise LookupError(f"the hiv simulator has no constant {name}")
    return ast.literal_eval(found[1])


DETECTION_LIMIT, FADING, RISK_GROUPS = constant("DETECTION_LIMIT"), constant("FADING"), constant("RISK_GROUPS")
DRUGS, POTENCY, SELECTION = map(np.array, zip(*constant("DRUGS"), strict=True))
MUTATIONS, POINTS = map(np.array, zip(*constant("MUTATIONS"), strict=True))
PAIRINGS = [f"{backbone}+{anchor}" for backbone in constant("BACKBONES") for anchor in constant("ANCHORS")]
REGIMENS = ["none", *PAIRINGS[:-1]]
# As (regimens, drugs).
CONTENTS = np.array([np.isin(DRUGS, name.split("+")) for name in REGIMENS])


def susceptibility(mutations: np.ndarray) -> np.ndarray:
    """The share of each drug's effect that is left, by HIVDB's five levels."""
    return np.array([1.0, 0.8, 0.55, 0.25, 0.0])[np.digitize(mutations @ POINTS.astype(float), [10, 15, 30, 60])]
