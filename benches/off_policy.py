"""Checks regimen's off-policy estimates against SCOPE-RL's, and its intervals against exact values."""

import os
from pathlib import Path

from harness.regimen import argument_parser, open_regimen
from records import agreement, coverage

SECTIONS = {"scope_rl": agreement.scope_rl, "sepsis": coverage.sepsis, "confounded": coverage.confounded}


def main() -> None:
    parser = argument_parser(__doc__, SECTIONS)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("REGIMEN_TEST_DATA"), help="holds icu_sepsis/dynamics.npz"
    )
    policies = list(coverage.SEPSIS_REPEATS)
    parser.add_argument(
        "--policies",
        nargs="+",
        choices=policies,
        default=policies,
        help="for sepsis; nudged is 0.9 the clinicians' policy and 0.1 the optimal one",
    )
    arguments = parser.parse_args()
    if arguments.data is None and arguments.only != ["confounded"]:
        parser.error("scope_rl and sepsis need --data")
    with open_regimen(arguments.binary) as regimen:
        for name in arguments.only:
            SECTIONS[name](regimen, arguments)


if __name__ == "__main__":
    main()
