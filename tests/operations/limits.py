"""The stated limits, read from the source so that the tests follow them."""

import re

from server import ROOT

SOURCE = (ROOT / "src/limits.rs").read_text()


def limit(name):
    """A count, a number of bytes, or a time in seconds."""
    value = re.search(rf"pub const {name}: \w+ = (?:Duration::from_secs\()?([^;)]+)", SOURCE)[1]
    number, _, shift = value.partition("<<")
    return int(float(number)) << int(shift or 0)
