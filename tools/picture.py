"""Draws the README's picture from what a real run prints on a sandbox."""

from __future__ import annotations

import io
import re
import shlex
import subprocess
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tools.demo import on_a_sandbox

ROOT = Path(__file__).resolve().parents[1]
PICTURE = ROOT / "docs/run.svg"
BEFORE = "ansible-playbook hearth.openstack.deploy -e 'hearth_name=shop hearth_template=examples/web/web.yaml'"
SHOWN = "ansible-playbook hearth.openstack.deploy -e 'hearth_name=shop hearth_parameter_release=2.0' --diff"
TASK = "TASK [hearth.openstack.deploy : Deploy the stack]"
COLUMNS = 134


def printed(command: str, environment: dict[str, str]) -> str:
    return subprocess.run(
        shlex.split(command),
        env=environment | {"ANSIBLE_FORCE_COLOR": "true"},
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


def main() -> None:
    with on_a_sandbox() as environment:
        printed(BEFORE, environment)
        output = printed(SHOWN, environment)
    # A blank line ends the task. The others around it are Ansible's routine.
    task = output[output.index(TASK) :].partition("\n\n")[0]
    console = Console(record=True, width=COLUMNS, file=io.StringIO(), force_terminal=True)
    console.print(Text(f"$ {SHOWN}", style="bold"), "...", Text.from_ansi(task), sep="\n")
    picture = console.export_svg(title="", theme=MONOKAI, unique_id="run")
    # These rules would fetch a font from the web.
    PICTURE.write_text(re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.S))


if __name__ == "__main__":
    main()
