"""Adds Designate to the lab. Its backend is `fake`, and the only name server that it asks is its own mdns."""

import json

from processes import ENV, once, serve, start, wait_for_ports
from provision import create_databases, manage, register, write, write_config
from settings import BIN, DATA, ETC, PORT, SHIPPED, common, database, url

MDNS = {"host": "127.0.0.1", "port": PORT["designate"] + 1}
POOL = {
    "name": "default",
    "ns_records": [{"hostname": "ns.lab.test.", "priority": 1}],
    "nameservers": [MDNS],
    # A target with no host and port gets its NOTIFY at port 53.
    "targets": [{"type": "fake", "masters": [MDNS], "options": MDNS}],
}
CONFIG = common("designate", quota_zones=1000) | {
    "storage:sqlalchemy": database("designate"),
    "heartbeat_emitter": {"emitter_type": "noop", "heartbeat_interval": 3600},
    "service:api": {"listen": f"127.0.0.1:{PORT['designate']}", "api_base_uri": url("designate")},
    "service:central": {"workers": 1},
    "service:mdns": {"workers": 1, "listen": "{host}:{port}".format(**MDNS)},
    # mdns serves a zone until it is gone, so each delete sits out all the retries.
    "service:worker": {"workers": 1, "poll_delay": 0, "poll_retry_interval": 1, "poll_max_retries": 2},
    "service:producer": {"workers": 1, "enabled_tasks": "increment_serial,worker_periodic_recovery"},
    "producer_task:increment_serial": {"interval": 2},
}


def create_designate() -> None:
    create_databases("designate")
    manage("designate", "database", "sync")


def register_designate() -> None:
    write(ETC / "designate-pools.yaml", json.dumps([POOL]))
    manage("designate", "pool", "update", "--file", ETC / "designate-pools.yaml")
    register({"designate": ("dns", url("designate"))})


def add() -> None:
    ENV["LAB_LOOPBACK_ONLY"] = "1"  # see sitecustomize.py
    ENV["OS_DESIGNATE_CONFIG_DIR"] = str(DATA / ".designate")
    write_config("designate", CONFIG, at_home=True)
    write(DATA / ".designate/api-paste.ini", (SHIPPED / "designate/api-paste.ini").read_text())
    once(create_designate)
    start("designate-central", BIN / "designate-central", "--config-file", ETC / "designate.conf")
    serve("designate", "api", "designate", "designate.wsgi.api")
    wait_for_ports("designate")
    once(register_designate)
    for name in ("designate-mdns", "designate-worker", "designate-producer"):
        start(name, BIN / name, "--config-file", ETC / "designate.conf")
