"""What is set up in a lab that is new: files, schemas, identities and fixtures."""

import configparser
import io
import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from processes import run
from settings import (
    BIN,
    CATALOG,
    CLOUDS,
    CONFIG,
    DATA,
    DATABASES,
    ETC,
    LOG,
    OCTAVIA_CATALOG,
    PASSWORD,
    PORT,
    RUN,
    Section,
    url,
)

DRIVERS = {
    "lab": "[neutron.ml2.mechanism_drivers]\nlab = lab_network:BindAll\n",
    "lab_octavia": "[octavia.network.drivers]\nlab = lab_octavia:RealAddresses\n",
    "lab_ironic": (
        "[ironic.hardware.types]\nlab = lab_metal:Hardware\n"
        "[ironic.hardware.interfaces.deploy]\nlab = lab_metal:Deploy\n"
    ),
}


def write(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, since a running service may be reading it."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def write_config(name: str, sections: dict[str, Section], *, at_home: bool) -> None:
    """`at_home` is for an API that looks for its file in ~/.NAME."""
    parser, text = configparser.RawConfigParser(), io.StringIO()
    parser.read_dict({key: {k: str(v) for k, v in values.items()} for key, values in sections.items()})
    parser.write(text)
    write(ETC / f"{name}.conf", text.getvalue())
    if at_home:
        write(DATA / f".{name}/{name}.conf", text.getvalue())
    (DATA / name.removesuffix("-api")).mkdir(exist_ok=True)


def configure() -> None:
    for folder in (ETC, LOG / "calls", RUN, DATA / "faults", DATA / "consoles", DATA / "swift/disk"):
        folder.mkdir(parents=True, exist_ok=True)
    for name, sections in CONFIG.items():
        write_config(name, sections, at_home=name in ("cinder", "heat", "octavia", "ironic"))
    for name, entry_points in DRIVERS.items():
        write(ETC / f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        write(ETC / f"{name}-1.dist-info/entry_points.txt", entry_points)
    clouds = {
        cloud: {
            "region_name": "RegionOne",
            "auth": {
                "auth_url": url("keystone", "/v3"),
                "username": user,
                "password": PASSWORD,
                "project_name": user,
                "user_domain_name": "Default",
                "project_domain_name": "Default",
            },
        }
        for cloud, user in (("lab", "demo"), ("lab-admin", "admin"))
    }
    write(CLOUDS, json.dumps({"clouds": clouds}, indent=2))


def create_databases(*names: str) -> None:
    statements = ";".join(f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}" for name in names)
    run("mariadb", "--no-defaults", "-S", RUN / "mariadb.sock", "-e", statements)


def manage(service: str, *arguments: object) -> None:
    program = f"{service}-db-manage" if service in ("neutron", "octavia") else f"{service}-manage"
    config = "glance-api" if service == "glance" else service
    run(BIN / program, "--config-file", ETC / f"{config}.conf", *arguments)


def create_schemas() -> None:
    def keystone() -> None:
        owner = ("--keystone-user", os.getuid(), "--keystone-group", os.getgid())
        manage("keystone", "db_sync")
        manage("keystone", "fernet_setup", *owner)
        manage("keystone", "credential_setup", *owner)
        manage(
            "keystone",
            "bootstrap",
            "--bootstrap-password",
            PASSWORD,
            "--bootstrap-region-id",
            "RegionOne",
            *(
                word
                for side in ("public", "internal", "admin")
                for word in (f"--bootstrap-{side}-url", url("keystone", "/v3"))
            ),
        )

    def nova() -> None:
        manage("nova", "api_db", "sync")
        manage("nova", "cell_v2", "map_cell0")
        manage("nova", "cell_v2", "create_cell", "--name", "cell1")
        manage("nova", "db", "sync")

    def swift() -> None:
        for kind in ("account", "container", "object"):
            device = f"r1z1-127.0.0.1:{PORT[f'swift-{kind}']}/disk"
            for step in (("create", 4, 1, 1), ("add", device, 1), ("rebalance",)):
                run(BIN / "swift-ring-builder", ETC / f"{kind}.builder", *step)

    create_databases(*DATABASES)
    jobs: list[Callable[[], None]] = [
        nova,
        lambda: manage("neutron", "upgrade", "heads"),
        keystone,
        swift,
        lambda: manage("glance", "db_sync"),
        lambda: manage("placement", "db", "sync"),
        lambda: manage("cinder", "db", "sync"),
        lambda: manage("heat", "db_sync"),
    ]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda job: job(), jobs))


def admin() -> Any:
    import openstack

    os.environ["OS_CLIENT_CONFIG_FILE"] = str(CLOUDS)
    return openstack.connect("lab-admin")


def register(catalog: dict[str, tuple[str, str]]) -> None:
    identity = admin().identity
    for name, (kind, address) in catalog.items():
        service = identity.create_service(name=name, type=kind)
        for interface in ("public", "internal"):
            identity.create_endpoint(service_id=service.id, interface=interface, url=address, region_id="RegionOne")


def create_identities() -> None:
    register(CATALOG)
    identity = admin().identity
    project = identity.create_project(name="demo", domain_id="default")
    user = identity.create_user(name="demo", password=PASSWORD, domain_id="default")
    identity.assign_project_role_to_user(project, user, identity.find_role("member"))
    identity.assign_project_role_to_user(
        identity.find_project("admin"), identity.find_user("admin"), identity.find_role("service")
    )
    identity.create_role(name="heat_stack_user")
    domain = identity.create_domain(name="heat")
    owner = identity.create_user(name="admin_of_heat", password=PASSWORD, domain_id=domain.id)
    identity.assign_domain_role_to_user(domain, owner, identity.find_role("admin"))


def compute_is_up() -> bool:
    cloud = admin()
    reporting = any(service.state == "up" for service in cloud.compute.services(binary="nova-compute"))
    return reporting and bool(list(cloud.placement.resource_providers()))


def volumes_are_up() -> bool:
    """A scheduler that misses the backend's first report fails every volume until the next, a minute later."""
    reply = admin().block_storage.get("/scheduler-stats/get_pools")
    return bool(reply.ok and reply.json()["pools"])


def quotas_answer() -> bool:
    """Neutron loads its policy at the first such call, and answers 403 to others that come meanwhile."""
    return bool(admin().network.get("/quotas").ok)


def create_fixtures() -> None:
    cloud = admin()
    manage("nova", "cell_v2", "discover_hosts")
    for name, ram, vcpus, disk in (("tiny", 512, 1, 1), ("small", 2048, 1, 1), ("medium", 4096, 2, 40)):
        cloud.compute.create_flavor(name=f"m1.{name}", ram=ram, vcpus=vcpus, disk=disk)
    for name, properties in {
        "cirros": {},
        "cirros-next": {},
        "slow": {"lab_boot_seconds": "10"},
        "broken": {"lab_fail": "boot"},
    }.items():
        image = cloud.image.post(
            "/images",
            json={"name": name, "visibility": "public", "disk_format": "raw", "container_format": "bare", **properties},
        )
        cloud.image.put(
            f"/images/{image.json()['id']}/file",
            data=b"\0" * 1024,
            headers={"Content-Type": "application/octet-stream"},
            raise_exc=True,
        )
    public = cloud.network.create_network(name="public", is_router_external=True)
    cloud.network.create_subnet(name="public", network_id=public.id, cidr="198.18.0.0/16", ip_version=4)
    private = cloud.network.create_network(name="private", is_shared=True)
    subnet = cloud.network.create_subnet(name="private", network_id=private.id, cidr="10.0.0.0/16", ip_version=4)
    router = cloud.network.create_router(name="private", external_gateway_info={"network_id": public.id})
    cloud.network.add_interface_to_router(router, subnet=subnet.id)
    demo = cloud.identity.find_project("demo").id
    cloud.compute.put(
        f"/os-quota-sets/{demo}",
        raise_exc=True,
        json={
            "quota_set": dict.fromkeys(
                ("instances", "cores", "ram", "server_groups", "server_group_members", "key_pairs"), -1
            )
        },
    )
    cloud.network.update_quota(
        demo,
        **dict.fromkeys(
            ("networks", "subnets", "ports", "routers", "floating_ips", "security_groups", "security_group_rules"), -1
        ),
    )
    cloud.block_storage.put(
        f"/os-quota-sets/{demo}", raise_exc=True, json={"quota_set": {"volumes": -1, "gigabytes": -1}}
    )


def create_octavia() -> None:
    create_databases("octavia")
    manage("octavia", "upgrade", "head")
    # Octavia signs a certificate for each amphora, even for one that does not exist.
    authority = CONFIG["octavia"]["certificates"]
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=lab",
        "-days",
        3650,
        "-keyout",
        authority["ca_private_key"],
        "-out",
        authority["ca_certificate"],
    )


def register_octavia() -> None:
    register(OCTAVIA_CATALOG)
