"""Runs configs on a server. This is the server's Python, which may be as old as 3.7 and has no library of ours."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from typing import Any

HOME = Path("/var/lib/hearth/deployments")
_KEPT_OF_A_STREAM = 128 * 1024
_MOST_OF_AN_OUTPUT = 1024 * 1024 + 1
"""One byte more than a reply may have, so that the controller refuses it and does not take it cut short."""
_ANSIBLE_OPTIONS = {"tags": "--tags", "skip_tags": "--skip-tags", "modulepath": "--module-path"}


def _ansible_playbook(home: Path) -> list[str]:
    """The server's own, or else the one that it has borrowed. Empty if it has neither."""
    if shutil.which("ansible-playbook"):
        return ["ansible-playbook"]
    borrowed = home / "ansible" / "ansible-playbook"
    return [sys.executable, str(borrowed)] if borrowed.exists() else []


def wants_ansible(home: Path, entries: list[dict[str, Any]], least_python: str) -> bool:
    can_run_it = sys.version_info >= tuple(map(int, least_python.split(".")))
    return can_run_it and any(entry["group"] == "ansible" for entry in entries) and not _ansible_playbook(home)


def borrow_ansible(home: Path, archive: str) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with zipfile.ZipFile(archive) as packed:
        packed.extractall(home / "ansible.new")
    (home / "ansible.new").rename(home / "ansible")


def start(home: Path, entries: list[dict[str, Any]]) -> bool:
    """In a process that outlives the connection. False if all have ended already."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if len(collect(home, entries, 0)) == len(entries):
        return False
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return True
    try:
        os.setsid()
        if not os.fork():
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            run_all(home, entries)
    finally:
        os._exit(0)


def collect(home: Path, entries: list[dict[str, Any]], timeout: float) -> dict[str, Any]:
    """The replies by id, once all are there or the time is up."""
    paths, end = {entry["id"]: home / entry["id"] / "reply" for entry in entries}, time.monotonic() + timeout
    while time.monotonic() < end and not all(path.exists() for path in paths.values()):
        time.sleep(0.1)
    return {id: json.loads(path.read_text()) for id, path in paths.items() if path.exists()}


def run_all(home: Path, entries: list[dict[str, Any]]) -> None:
    with open(home / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if shutil.which("cloud-init"):
            subprocess.call(["cloud-init", "status", "--wait"])
        for entry in entries:
            folder = home / entry["id"]
            if not (folder / "reply").exists():
                (folder / "reply.new").write_text(json.dumps(_reply_to(entry, folder)))
                (folder / "reply.new").rename(folder / "reply")


def _reply_to(entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    if folder.exists():
        return {"deploy_trouble": "the config was interrupted, perhaps by a reboot, and is not run a second time"}
    work = folder / "work"
    work.mkdir(parents=True)
    # The folder says that the config has begun, and must outlast a power cut.
    descriptor = os.open(folder.parent, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
    try:
        return _run(entry, work)
    except (OSError, ValueError) as error:
        hint = ". Check the #! line at its beginning" if entry["group"] == "script" else ""
        return {"deploy_status_code": 126, "deploy_stderr": f"it could not be started: {error}{hint}"}
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _run(entry: dict[str, Any], work: Path) -> dict[str, Any]:
    # As in Heat's agent, an input of the type String is whatever Python prints for its value.
    inputs = {
        each["name"]: str(each["value"]) if each["type"] == "String" else each["value"] for each in entry["inputs"]
    }
    inputs["heat_outputs_path"] = str(work / "output")
    config, environment = work / "config", dict(os.environ)
    config.write_bytes(_text(entry["config"]).encode(errors="replace"))
    config.chmod(0o700)
    program = _ansible_playbook(work.parent.parent)
    if entry["group"] == "script":
        command = [str(config)]
        environment.update({name: _text(value) for name, value in inputs.items()})
    elif program:
        command = program + _playbook_arguments(config, inputs, entry["options"], environment)
    else:
        message = (
            "the server has no ansible-playbook, and its Python is too old for the controller's. Install ansible-core"
        )
        return {"deploy_status_code": 127, "deploy_stderr": message}
    # Files and not pipes, which a daemon that the config starts would keep open.
    with open(work / "stdout", "wb") as stdout, open(work / "stderr", "wb") as stderr:
        status = subprocess.call(command, stdout=stdout, stderr=stderr, env=environment, cwd=work.parent)
    reply: dict[str, Any] = {}
    for output in entry["outputs"]:
        path = Path(f"{work / 'output'}.{output['name']}")
        if path.is_file():
            reply[output["name"]] = _read(path, 0, _MOST_OF_AN_OUTPUT)
    for name in ("stdout", "stderr"):
        size = (work / name).stat().st_size
        reply[f"deploy_{name}"] = _read(work / name, max(0, size - _KEPT_OF_A_STREAM), _KEPT_OF_A_STREAM)
    reply["deploy_status_code"] = status
    return reply


def _playbook_arguments(
    playbook: Path, inputs: dict[str, Any], options: dict[str, Any], environment: dict[str, str]
) -> list[str]:
    variables = playbook.with_name("inputs.json")
    variables.write_text(json.dumps(inputs))
    command = ["-i", str(options.get("inventory") or "localhost,"), "--extra-vars", f"@{variables}"]
    if not options.get("inventory"):
        command += ["--connection", "local"]
    if options.get("callback_plugins"):
        environment["ANSIBLE_CALLBACK_PLUGINS"] = str(options["callback_plugins"])
    command += [f"{flag}={options[name]}" for name, flag in _ANSIBLE_OPTIONS.items() if options.get(name)]
    return [*command, str(playbook)]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _read(path: Path, start: int, most: int) -> str:
    with open(path, "rb") as file:
        file.seek(start)
        return file.read(most).decode(errors="replace")
