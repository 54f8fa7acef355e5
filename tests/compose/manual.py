"""Runs the commands of docs/deployment.md as they are written, on the ports of the stack under test."""

import re
from pathlib import Path

from stack import REPOSITORY, Stack

DOCUMENTED_PORTS = {"8080": "regimen", "8000": "proxy"}


def commands_under(heading: str) -> str:
    page = (REPOSITORY / "docs/deployment.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    blocks = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    assert blocks, f"no commands under {heading}"
    return "".join(blocks)


def follow(stack: Stack, *headings: str, home: Path | None = None, backup: str = "") -> str:
    """Runs the sections in one shell, and returns what they print."""
    script = re.sub(
        r"(?<=127\.0\.0\.1:)\d+",
        lambda port: str(stack.ports[DOCUMENTED_PORTS[port[0]]]),
        "".join(map(commands_under, headings)),
    )
    return stack.run("env", f"HOME={home or Path.home()}", f"BACKUP={backup}", "bash", "-euc", script)
