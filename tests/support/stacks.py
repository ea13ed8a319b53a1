"""One stack, driven through the collection's modules."""

import json
import re
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml
from ansible_collections.hearth.openstack.plugins.module_utils._engine.run.request import Console

from tests.support.project import Project

Document = dict | str | bytes | Path


@dataclass
class Result:
    ok: bool
    message: str
    writes: list[str]
    """The calls that changed servers, networks or volumes, from the cloud's own log."""
    outputs: dict = field(default_factory=dict)
    returned: dict = field(default_factory=dict)
    printed: str = ""

    def actions(self) -> dict[str, str]:
        return {change["address"]: change["action"] for change in self.returned["changes"]}

    def succeeded(self) -> "Result":
        assert self.ok, self.message
        return self

    def failed(self, *words: str) -> "Result":
        assert not self.ok, "reported success"
        assert "Traceback" not in self.message and "MODULE FAILURE" not in self.message, self.message
        for word in words:
            assert word.lower() in self.message.lower(), f"{word!r} is not in: {self.message}"
        return self

    def unchanged(self) -> "Result":
        assert self.succeeded().writes == []
        assert not self.returned.get("changed")
        return self


class Stack:
    """Each run gets new copies of the files, as a job in AWX does."""

    def __init__(self, project: Project, scratch: Path, name: str = "app") -> None:
        self.project, self.scratch, self.name = project, scratch, name

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def inputs(
        self, template: Document, environment: Document | None = None, files: dict[str, Document] | None = None
    ) -> dict:
        """Writes the documents out; returns the `template` and `environment` options."""
        folder = self.folder()

        def write(name: str, document: Document) -> str:
            if isinstance(document, Path):
                return str(document)
            if isinstance(document, dict):
                document = yaml.safe_dump(json.loads(json.dumps(document)), sort_keys=False)
            if self.project.lacks and (found := re.search(self.project.lacks, str(document))):
                pytest.skip(f"this cloud has no {found[0]}")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(document.encode() if isinstance(document, str) else document)
            return str(folder / name)

        for name, document in (files or {}).items():
            write(name, document)
        return {
            "template": write("main.yaml", template),
            "environment": [write("env.yaml", environment)] if environment else [],
        }

    def deploy(self, template, environment=None, files=None, **options) -> Result:
        return self.call("stack", **self.inputs(template, environment, files), **options)

    def delete(self, **options) -> Result:
        return self.call("stack", state="absent", **options)

    def call(self, module: str, **options) -> Result:
        return self.start(module, **options).finish()

    def start(self, module: str, flags: tuple[str, ...] = (), **options):
        """Begins a run, which has `finish()`, `printed()` and `running()`. `name=None` leaves the stack's name out."""
        raise NotImplementedError

    def named(self, options: dict) -> dict:
        return {key: value for key, value in ({"name": self.name} | options).items() if value is not None}

    def leave_nothing(self) -> None:
        self.delete().succeeded()
        assert self.project.inventory() == {}, "left behind after the stack was deleted"


class InProcess(Stack):
    def start(self, module: str, flags: tuple[str, ...] = (), pace=None, **options) -> "Call":
        """Of ansible-playbook's flags, it knows --check and --diff; one like -vvv prints the result too."""
        unknown = [flag for flag in flags if flag not in ("--check", "--diff") and not flag.startswith("-v")]
        assert not unknown, f"{unknown} need the playbook fixture"
        connection = {} if "cloud" in options else self.project.connection
        # Through JSON, as Ansible sends them: the engine gets its own copy, and no Python-only type.
        sent = json.loads(json.dumps(self.named(connection | options), default=str))
        return Call(self.project, module, sent, flags, pace or self.project.pace)


class Call:
    """One module call in a thread of this process."""

    def __init__(self, project: Project, module: str, options: dict, flags: tuple[str, ...], pace) -> None:
        from tests.support.modules import run_module

        def run() -> None:
            try:
                modes = {"check_mode": "--check" in flags, "diff": "--diff" in flags}
                self.returned = run_module(module, options, console=self.console, pace=pace, **modes)
            except BaseException as error:
                self.error = error

        self.project, self.flags, self.began = project, flags, time.time()
        self.lines, self.returned, self.error = [], {}, None
        self.console = Console(progress=self.lines.append)
        self.thread = threading.Thread(target=run, daemon=True)
        self.thread.start()

    def running(self) -> bool:
        return self.thread.is_alive()

    def printed(self) -> str:
        return "".join(f"{line}\n" for line in list(self.lines))

    def cancel(self) -> None:
        self.console.cancelled.set()

    def finish(self) -> Result:
        try:
            self.thread.join()
        finally:
            self.cancel()  # a test that times out must not leave its run going
        if self.error:
            raise self.error
        returned = json.loads(json.dumps(self.returned))
        self.lines += [f"[WARNING]: {warning}" for warning in returned.get("warnings", ())]
        if "--diff" in self.flags and returned.get("diff"):
            self.lines.append(returned["diff"]["prepared"])
        if any(flag.startswith("-v") for flag in self.flags):
            self.lines.append(json.dumps(returned))
        writes, outputs = self.project.writes(self.began), returned.get("outputs") or {}
        return Result(
            not returned.get("failed"), str(returned.get("msg", "")), writes, outputs, returned, self.printed()
        )
