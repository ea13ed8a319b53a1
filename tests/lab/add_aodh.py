"""Adds Aodh, and the Gnocchi whose measures it judges. No Ceilometer runs: a test sends the measures itself."""

from processes import HERE, once, run, serve, start, wait_for_ports
from provision import admin, create_databases, register, write_config
from settings import AUTHTOKEN, BIN, CREDENTIALS, DATA, ETC, HOME, Section, common, database, url

CATALOG = {"aodh": ("alarming", url("aodh")), "gnocchi": ("metric", url("gnocchi"))}
CONFIG: dict[str, dict[str, Section]] = {
    "aodh": common("aodh")
    | {
        "api": {"gnocchi_external_project_owner": "admin"},  # the project that Ceilometer would write from
        "service_credentials": CREDENTIALS,
        "evaluator": {"evaluation_interval": 5},
    },
    "gnocchi": {
        "DEFAULT": {"coordination_url": f"file://{DATA / 'gnocchi/locks'}", "parallel_operations": 1, "verbose": False},
        "api": {"auth_mode": "keystone", "host": "127.0.0.1"},
        "indexer": {"url": database("gnocchi")["connection"]},
        "storage": {"driver": "file", "file_basepath": DATA / "gnocchi"},
        "metricd": {"workers": 1, "metric_processing_delay": 2, "metric_reporting_delay": -1},
        "keystone_authtoken": AUTHTOKEN,
    },
}


def prepare_aodh() -> None:
    create_databases("aodh", "gnocchi")
    run(BIN / "aodh-dbsync", "--config-file", ETC / "aodh.conf")
    run(BIN / "gnocchi-upgrade", "--config-file", ETC / "gnocchi.conf", "--sacks-number", 1)
    register(CATALOG)


def describe_instances() -> None:
    """As much of Ceilometer's resource type as alarms ask for, and archive policies for tests in a hurry."""
    session = admin().session
    attributes = {"server_group": {"type": "string", "required": False, "max_length": 255}}
    session.post(url("gnocchi", "/v1/resource_type"), json={"name": "instance", "attributes": attributes})
    for name, method, seconds in (("latest", "last", 3600), ("brisk", "mean", 10)):
        policy = {"name": name, "aggregation_methods": [method], "definition": [{"granularity": seconds, "points": 60}]}
        session.post(url("gnocchi", "/v1/archive_policy"), json=policy)


def install_rulebook() -> None:
    """Apart from the services, whose pins it does not share. It runs the playbooks with the Ansible on its PATH."""
    run(BIN / "uv", "venv", "--allow-existing", "-p", BIN / "python", HOME / "rulebook")
    run(BIN / "uv", "pip", "install", "-p", HOME / "rulebook", "-r", HERE / "requirements-rulebook.txt")


def add() -> None:
    for name, sections in CONFIG.items():
        write_config(name, sections, at_home=True)
    once(prepare_aodh)
    for name in CATALOG:
        serve(name, "api", name, f"{name}.wsgi.api")
    wait_for_ports(*CATALOG)
    once(describe_instances)
    once(install_rulebook)
    for name in ("gnocchi-metricd", "aodh-evaluator", "aodh-notifier"):
        start(name, BIN / name, "--config-file", ETC / f"{name.split('-')[0]}.conf")
