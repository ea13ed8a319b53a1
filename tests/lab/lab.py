"""Starts, stops and resets the lab."""

import argparse
import importlib
import os
import shutil
import signal
import sys
import time
import warnings

from processes import HERE, once, pid_of, run, serve, start, wait, wait_for_ports
from provision import (
    compute_is_up,
    configure,
    create_fixtures,
    create_identities,
    create_octavia,
    create_schemas,
    quotas_answer,
    register_octavia,
    volumes_are_up,
)
from rack import start_ironic
from settings import BIN, CLOUDS, DATA, ETC, PORT, RUN

# Each file add_NAME.py has a function `add`, which starts that service in a lab that is running.
ADDED = sorted(path.stem.removeprefix("add_") for path in HERE.glob("add_*.py"))
OPTIONAL = ("heat", "octavia", "ironic", *ADDED)


def start_stores() -> None:
    if not (DATA / "mariadb").exists():
        run(
            "mariadb-install-db",
            "--no-defaults",
            f"--datadir={DATA / 'mariadb'}",
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
        )
    start(
        "mariadb",
        "mariadbd",
        "--no-defaults",
        "--user=root",
        f"--datadir={DATA / 'mariadb'}",
        "--bind-address=127.0.0.1",
        f"--port={PORT['mariadb']}",
        f"--socket={RUN / 'mariadb.sock'}",
        "--max-connections=1000",
        "--innodb-flush-log-at-trx-commit=0",
        "--debug-no-sync",
        "--innodb-buffer-pool-size=512M",
        "--character-set-server=utf8mb3",
    )
    start("epmd", "epmd")
    start("rabbitmq", "/usr/lib/rabbitmq/bin/rabbitmq-server")
    start("memcached", "memcached", "-u", "root", "-l", "127.0.0.1", "-U", "0", "-p", PORT["memcached"])
    wait_for_ports("mariadb", "memcached")


def start_octavia() -> None:
    """Without the health manager and housekeeping, which only poll for amphorae, so that it idles at no cost."""
    once(create_octavia)
    serve("octavia", "api", "octavia", "octavia.wsgi.api")
    start("octavia-worker", BIN / "octavia-worker", "--config-file", ETC / "octavia.conf")
    wait_for_ports("octavia")
    once(register_octavia)


def up(*, heat: bool, octavia: bool, ironic: bool, **added: bool) -> None:
    warnings.simplefilter("ignore")
    configure()
    start_stores()
    once(create_schemas)
    serve("keystone", "api", "keystone", "keystone.wsgi.api")
    wait_for_ports("keystone", "rabbitmq")
    once(create_identities)
    for name in ("placement", "glance", "neutron", "cinder"):
        serve(name, "api", name, f"{name}.wsgi.api")
    wait_for_ports("placement")
    for name in ("nova-conductor", "nova-scheduler", "cinder-scheduler", "cinder-volume"):
        start(name, BIN / name, "--config-file", ETC / f"{name.split('-')[0]}.conf")
    serve("nova", "api", "nova", "nova.wsgi.osapi_compute")
    serve("swift", "swift", "proxy")
    for kind in ("account", "container", "object"):
        serve(f"swift-{kind}", "swift", kind)
    wait_for_ports("glance", "neutron", "cinder", "nova", "swift", "swift-object")
    serve("nova-compute", "compute")
    if heat:
        serve("heat", "api", "heat", "heat.wsgi.api")
        start("heat-engine", BIN / "heat-engine", "--config-file", ETC / "heat.conf")
        wait_for_ports("heat")
    if octavia:
        start_octavia()
    wait("nova-compute", compute_is_up)
    once(create_fixtures)
    wait("cinder-volume", volumes_are_up)
    wait("neutron", quotas_answer)
    if ironic:
        start_ironic()
    for name in filter(added.get, ADDED):
        importlib.import_module(f"add_{name}").add()
    env()


def down() -> None:
    names = [path.stem for path in RUN.glob("*.pid")]
    for name in names:
        if pid := pid_of(name):
            os.killpg(pid, signal.SIGTERM if name == "mariadb" else signal.SIGKILL)
    while any(pid_of(name) for name in names):
        time.sleep(0.2)


def reset() -> None:
    down()
    shutil.rmtree(DATA, ignore_errors=True)


def status() -> None:
    states = {path.stem: pid_of(path.stem) for path in sorted(RUN.glob("*.pid"))}
    for name, pid in states.items():
        print(f"{name:18}{pid or 'down'}")
    sys.exit(not states or not all(pid or set(name.split("-")) & set(OPTIONAL) for name, pid in states.items()))


def env() -> None:
    print(f"export OS_CLIENT_CONFIG_FILE={CLOUDS} OS_CLOUD=lab")


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab", description="A real OpenStack control plane on loopback.")
    commands = parser.add_subparsers(required=True)
    for command in (up, down, reset, status, env):
        subparser = commands.add_parser(command.__name__)
        subparser.set_defaults(command=command)
        for name in OPTIONAL if command is up else ():
            subparser.add_argument(f"--{name}", action="store_true", help=f"also run {name.title()}")
    options = vars(parser.parse_args())
    options.pop("command")(**options)


if __name__ == "__main__":
    main()
