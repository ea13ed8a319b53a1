"""Adds Barbican to the lab. With no queue, its API carries out each order itself."""

import base64

from processes import once, run, serve, wait_for_ports
from provision import create_databases, register, write_config
from settings import BIN, common, url

CONFIG = common("barbican", host_href=url("barbican")) | {
    "secretstore": {"enabled_secretstore_plugins": "store_crypto"},
    "crypto": {"enabled_crypto_plugins": "simple_crypto"},
    "simple_crypto_plugin": {"kek": base64.urlsafe_b64encode(b"0" * 32).decode()},
}


def create_barbican() -> None:
    create_databases("barbican")
    run(BIN / "barbican-manage", "db", "upgrade")


def register_barbican() -> None:
    register({"barbican": ("key-manager", url("barbican"))})


def add() -> None:
    write_config("barbican", CONFIG, at_home=True)
    once(create_barbican)
    serve("barbican", "api", "barbican", "lab_barbican")
    wait_for_ports("barbican")
    once(register_barbican)
