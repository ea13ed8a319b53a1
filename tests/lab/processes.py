"""Starts and finds the lab's processes. Each has a pid file and a log."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from settings import BIN, DATA, ETC, HOME, LOG, PORT, RUN

HERE = Path(__file__).parent
ENV = os.environ | {
    "PYTHONPATH": f"{HERE}:{ETC}",
    "HOME": str(DATA),
    "TMPDIR": str(RUN),
    "PYTHONWARNINGS": "ignore",
    "ASGI_WORKERS": "1",
    **{f"OS_{name}_CONFIG_DIR": str(ETC) for name in ("KEYSTONE", "GLANCE", "PLACEMENT", "NOVA")},
    "OS_NEUTRON_CONFIG_DIR": str(ETC),
    "OS_NEUTRON_CONFIG_FILES": "neutron.conf",
    "OS_NOVA_CONFIG_FILES": f"{HOME}/venv/etc/nova/api-paste.ini;nova.conf",
    "ERL_EPMD_ADDRESS": "127.0.0.1",
    "ERL_EPMD_PORT": str(PORT["epmd"]),
    "RABBITMQ_NODENAME": "lab@localhost",
    "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
    "RABBITMQ_NODE_PORT": str(PORT["rabbitmq"]),
    "RABBITMQ_DIST_PORT": str(PORT["erlang"]),
    "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false",
    "RABBITMQ_MNESIA_BASE": str(DATA / "rabbitmq"),
    "RABBITMQ_LOG_BASE": str(LOG),
    "RABBITMQ_ENABLED_PLUGINS_FILE": str(ETC / "rabbitmq-plugins"),
}


def run(*command: object) -> None:
    done = subprocess.run([str(word) for word in command], env=ENV, capture_output=True, text=True, timeout=300)
    if done.returncode:
        sys.exit(f"{' '.join(done.args)} failed:\n{(done.stdout + done.stderr)[-3000:]}")


def birth(pid: int) -> str | None:
    """When a live process began: tells it from a later one with the same id."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if fields[0] == "Z" else fields[19]
    return None


def pid_of(name: str) -> int | None:
    with contextlib.suppress(FileNotFoundError):
        pid, born = (RUN / f"{name}.pid").read_text().split()
        if birth(int(pid)) == born:
            return int(pid)
    return None


def once(step: Callable[[], None]) -> None:
    marker = DATA / f"{step.__name__}.done"
    if not marker.exists():
        step()
        marker.touch()


def start(name: str, *command: object) -> None:
    if pid_of(name):
        return
    with open(LOG / f"{name}.log", "a") as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=ENV,
            cwd=DATA,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    (RUN / f"{name}.pid").write_text(f"{process.pid} {birth(process.pid)}")


def serve(name: str, *arguments: str) -> None:
    start(name, BIN / "python", HERE / "serve.py", *arguments)


def wait(what: str, ready: Callable[[], bool], seconds: int = 240) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline or not pid_of(what):
            sys.exit(f"{what} did not start: see {LOG / what}.log")
        time.sleep(0.3)


def wait_for_ports(*names: str) -> None:
    for name in names:

        def listening(port: int = PORT[name]) -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait(name, listening)
