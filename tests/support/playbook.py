"""One stack, driven through real Ansible commands."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support.project import Project
from tests.support.stacks import Document, InProcess, Result, Stack

ROOT = Path(__file__).resolve().parents[2]


class Playbook(Stack):
    """Each run gets a new home, as a job in AWX does."""

    def leave_nothing(self) -> None:
        """In process, which spares each test a start of Ansible."""
        InProcess(self.project, self.scratch, self.name).leave_nothing()

    def command(self, *words: str, files: dict[str, Document] | None = None) -> Result:
        """Runs an Ansible command in a folder that holds the files."""
        home = self.folder()
        for name, document in (files or {}).items():
            (home / name).write_text(document if isinstance(document, str) else json.dumps(document))
        return Run(self.project, home, list(words)).finish()

    def start(self, module: str, flags: tuple[str, ...] = (), memory: int = 0, **options) -> "Run":
        """`flags` go to ansible-playbook; `memory` caps its bytes; `name=None` leaves the stack's name out."""
        play = {
            "hosts": "localhost",
            "gather_facts": False,
            "tasks": [{f"hearth.openstack.{module}": self.named(options)}],
        }
        home = self.folder()
        (home / "play.yml").write_text(json.dumps([play], default=str))
        cap = ["prlimit", f"--data={memory}"] if memory else []
        return Run(self.project, home, [*cap, "ansible-playbook", "play.yml", *flags])


class Run:
    """One Ansible command. Its clouds.yaml has one cloud, and nothing names it: AWX does the same."""

    def __init__(self, project: Project, home: Path, command: list[str]) -> None:
        self.project, self.home, self.began = project, home, time.time()
        (home / "clouds.yaml").write_text(json.dumps({"clouds": {"devstack": project.connection}}))
        env = {key: value for key, value in os.environ.items() if not key.startswith(("OS_", "XDG_", "PYTHONPATH"))} | {
            "HOME": str(home),
            "PYTHONUNBUFFERED": "1",
            "OS_CLIENT_CONFIG_FILE": str(home / "clouds.yaml"),
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).parent / "callback"),
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".cache"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RESULT_FILE": str(home / "result.json"),
        }
        with open(home / "printed", "w") as printed:
            self.process = subprocess.Popen(
                command, cwd=home, env=env, stdin=subprocess.DEVNULL, stdout=printed, stderr=printed
            )

    def running(self) -> bool:
        return self.process.poll() is None

    def printed(self) -> str:
        return (self.home / "printed").read_text()

    def finish(self) -> Result:
        self.process.wait()
        file = self.home / "result.json"
        returned = json.loads(file.read_text()) if file.exists() else {}
        return Result(
            self.process.returncode == 0,
            str(returned.get("msg") or self.printed()),
            self.project.writes(self.began),
            returned.get("outputs") or {},
            returned,
            self.printed(),
        )

    def kill(self) -> None:
        """SIGKILLs the command and all that it started, like the loss of its machine."""
        family = [self.process.pid]
        for pid in family:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGSTOP)
                for children in Path(f"/proc/{pid}/task").glob("*/children"):
                    family += map(int, children.read_text().split())
        for pid in family:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()


class Killable(Stack):
    """The engine in a process of its own, without Ansible: quick to start, and at the tests' pace."""

    def start(self, module: str, flags: tuple[str, ...] = (), **options) -> Run:
        home = self.folder()
        job = {"module": module, "options": self.named(options), "flags": flags, "pace": vars(self.project.pace)}
        (home / "job.json").write_text(json.dumps(job, default=str))
        return Run(self.project, home, [sys.executable, str(Path(__file__).with_name("run_job.py")), "job.json"])
