"""Adds Manila to the lab, on the dummy driver of its own tests: one backend with share servers, and one without."""

from typing import Any

from processes import ENV, once, serve, start, wait, wait_for_ports
from provision import admin, create_databases, manage, register, write_config
from settings import BIN, CREDENTIALS, ETC, SHIPPED, common, url

DUMMY = {
    "share_driver": "manila.tests.share.drivers.dummy.DummyDriver",
    "dummy_driver_default_driver_method_delay": 0,
    "dummy_driver_driver_methods_delays": "create_share:0.5",
}
CONFIG = common(
    "manila",
    api_paste_config=SHIPPED / "manila/api-paste.ini",
    enabled_share_backends="plain,served",
    default_share_type="default",
    delete_share_server_with_last_share=False,
    periodic_interval=300,
    periodic_fuzzy_delay=0,
    report_interval=60,
    service_down_time=180,
) | {
    "neutron": CREDENTIALS,
    "plain": DUMMY | {"share_backend_name": "plain", "driver_handles_share_servers": False},
    "served": DUMMY
    | {"share_backend_name": "served", "driver_handles_share_servers": True, "admin_network_config_group": "inner"},
    "inner": {
        "network_api_class": "manila.network.standalone_network_plugin.StandaloneNetworkPlugin",
        "standalone_network_plugin_gateway": "127.80.0.1",
        "standalone_network_plugin_mask": 22,
    },
}


def call(method: str, path: str, **more: Any) -> Any:
    return admin().session.request(url("manila", f"/v2{path}"), method, **more).json()


def create_manila() -> None:
    create_databases("manila")
    manage("manila", "db", "sync")


def register_manila() -> None:
    for name, served in (("default", False), ("served", True)):
        specs = {"driver_handles_share_servers": served, "create_share_from_snapshot_support": True}
        call("POST", "/types", json={"share_type": {"name": name, "extra_specs": specs}})
    register({"manila": ("sharev2", url("manila", "/v2"))})


def add() -> None:
    ENV["LAB_LOOPBACK_ONLY"] = "1"  # see sitecustomize.py
    write_config("manila", CONFIG, at_home=True)
    once(create_manila)
    serve("manila", "api", "manila", "manila.wsgi.api")
    for name in ("manila-scheduler", "manila-share"):
        start(name, BIN / name, "--config-file", ETC / "manila.conf")
    wait_for_ports("manila")
    once(register_manila)
    wait("manila-share", lambda: len(call("GET", "/scheduler-stats/pools")["pools"]) > 1)
