"""A throwaway project on the sandbox or the lab, seen from outside the engine under test."""

import base64
import contextlib
import json
import os
import re
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import pytest

from tests.support.site import Site
from tests.support.snapshot import snapshot

NETWORK_KINDS = ("floatingips", "trunks", "ports", "routers", "subnets", "networks", "security_groups", "subnetpools")
FORCE = {"force": True}
"""Takes a limit that is below what the project uses."""
# Subnet pools serve as locks and Swift holds state, so neither counts as a change to the stack.
WRITE = re.compile(r"(nova|neutron|cinder|glance|designate|manila) (POST|PUT|PATCH|DELETE) (?!.*subnetpools)")


def until(condition: Callable[[], object], seconds: float = 90):
    """Waits for the condition to give something true, and returns that."""
    deadline, pause = time.monotonic() + seconds, 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


class Project:
    """Has its own user, quotas, call log and faults. `cloud` calls are neither logged nor faulted."""

    def __init__(self, site: Site) -> None:
        self.site, self.admin, self.pace, self.sandbox = site, site.admin, site.pace, site.sandbox
        self.name = f"p{uuid.uuid4().hex[:10]}"
        self.connection = site.credentials(self.name)
        self.lacks: str | None = None
        """A template that holds this pattern skips the test."""
        self.on_purge: list[Callable[[], object]] = []
        identity, named = self.admin.identity, {"name": self.name, "domain_id": "default"}
        self.id = identity.post("/projects", json={"project": named}, raise_exc=True).json()["project"]["id"]
        user = identity.post("/users", json={"user": named | {"password": "lab"}}, raise_exc=True).json()["user"]
        identity.put(f"/projects/{self.id}/users/{user['id']}/roles/{site.member_role}", raise_exc=True)
        self.compute_quota(instances=-1, cores=-1, ram=-1, server_groups=-1, server_group_members=-1)
        self.network_quota(port=-1, floatingip=-1, security_group=-1, security_group_rule=-1, router=-1)
        if "no_cinder" not in site.traits:
            self.volume_quota(volumes=-1, gigabytes=-1)

    @cached_property
    def cloud(self):
        return self.site.connect(self.name)

    def need(self, service: str) -> None:
        """Skips the test on a lab that lacks this type of service."""
        if self.site.lacks(service):
            pytest.skip(f"the lab has no {service} service: see lab up --help")

    def seconds(self, lab: float, sandbox: float) -> float:
        """A wait that must outlast other work, which is much quicker on the sandbox."""
        return lab if self.site.is_lab else sandbox

    def up_to(self, minor: int) -> str:
        """That microversion of Nova, or the newest of a cloud that lacks it."""
        return f"2.{min(minor, self.sandbox.settings.compute_microversion) if self.sandbox else minor}"

    def volume_quota(self, **limits: int) -> None:
        self.admin.block_storage.put(f"/os-quota-sets/{self.id}", json={"quota_set": limits}, raise_exc=True)

    def compute_quota(self, **limits: int) -> None:
        self.admin.compute.put(f"/os-quota-sets/{self.id}", json={"quota_set": limits | FORCE}, raise_exc=True)

    def network_quota(self, **limits: int) -> None:
        self.admin.network.put(f"/quotas/{self.id}", json={"quota": limits | FORCE}, raise_exc=True)

    def servers(self) -> dict[str, dict]:
        """By name. Two servers of one name fail the test."""
        found = self.all_servers()
        names = [server["name"] for server in found]
        assert len(names) == len(set(names)), f"duplicate servers: {sorted(names)}"
        return dict(zip(names, found, strict=True))

    def all_servers(self) -> list[dict]:
        return self.listed(self.cloud.compute, "/servers/detail", "servers", microversion=self.up_to(79))

    def listed(self, api, path: str, key: str, params: dict | None = None, **options) -> list[dict]:
        """All pages of a list."""
        found = []
        while path:
            page = api.get(path, params=params, raise_exc=True, **options).json()
            found += page[key]
            path = next((link["href"] for link in page.get(f"{key}_links", ()) if link["rel"] == "next"), None)
            params = None
        return found

    def network(self, kind: str, **filters: str) -> list[dict]:
        path = kind.replace("_", "-")
        return self.listed(self.cloud.network, f"/{path}", kind, {"project_id": self.id, **filters})

    @cached_property
    def network_kinds(self) -> list[str]:
        there = {each["alias"] for each in self.listed(self.cloud.network, "/extensions", "extensions")}
        optional = {"trunks": "trunk", "routers": "router", "floatingips": "router"}
        return [kind for kind in NETWORK_KINDS if kind not in optional or optional[kind] in there]

    def ports(self) -> list[dict]:
        """Those of servers, or free: not a router's."""
        return [port for port in self.network("ports") if not port["device_owner"].startswith("network:")]

    def interfaces(self, server: str) -> list[tuple[str, str, list[str]]]:
        """(port id, MAC, addresses) of each port of the server with that name. A node's MAC is not the port's."""
        return sorted(
            (
                port["id"],
                "the node's" if port.get("binding:vnic_type") == "baremetal" else port["mac_address"],
                sorted(ip["ip_address"] for ip in port["fixed_ips"]),
            )
            for port in self.network("ports", device_id=self.servers()[server]["id"])
        )

    def volumes(self) -> list[dict]:
        return self.block_storage("volumes")

    def block_storage(self, kind: str) -> list[dict]:
        return [] if "no_cinder" in self.site.traits else self.listed(self.cloud.block_storage, f"/{kind}/detail", kind)

    def images(self) -> list[dict]:
        """The project's own, hidden ones too. Glance pages in its own way."""
        found = []
        for hidden in ("false", "true"):
            path = f"/images?owner={self.id}&visibility=all&os_hidden={hidden}"
            while path:
                page = self.cloud.image.get(path, raise_exc=True).json()
                found += page["images"]
                path = page.get("next", "").removeprefix("/v2")
        return found

    def inventory(self) -> dict[str, list[str]]:
        """The ids of everything in the project, by kind, without empty kinds."""
        compute = self.cloud.compute
        found = {kind: self.network(kind) for kind in self.network_kinds}
        found["security_groups"] = [group for group in found["security_groups"] if group["name"] != "default"]
        found |= {
            "ports": self.ports(),
            "servers": self.all_servers(),
            "volumes": self.volumes(),
            "server_groups": compute.get("/os-server-groups", microversion=self.up_to(64)).json()["server_groups"],
            "keypairs": [{"id": key["keypair"]["name"]} for key in compute.get("/os-keypairs").json()["keypairs"]],
        }
        return {kind: sorted(item["id"] for item in items) for kind, items in found.items() if items}

    def picture(self) -> dict:
        """What a rollback must restore: the objects, and each server's state, ports and volumes."""
        return self.inventory() | {
            "servers": {
                name: (
                    found["id"],
                    found["status"],
                    self.interfaces(name),
                    sorted(volume["id"] for volume in found["os-extended-volumes:volumes_attached"]),
                )
                for name, found in self.servers().items()
            }
        }

    def snapshot(self) -> dict:
        """Everything in the project, by kind and id, without what time alone changes."""
        return snapshot(self)

    def counts(self) -> dict[str, int]:
        return {kind: len(ids) for kind, ids in self.inventory().items()}

    def calls(self, since: float = 0) -> list[dict]:
        log = self.site.home / f"data/log/calls/{self.name}.jsonl"
        lines = log.read_text().splitlines() if log.exists() else []
        return [call for call in map(json.loads, lines) if call["at"] >= since]

    def writes(self, since: float = 0) -> list[str]:
        return [call["call"] for call in self.calls(since) if WRITE.match(call["call"])]

    @contextlib.contextmanager
    def faults(self, *rules: dict) -> Iterator[None]:
        """Applies the rules (see the README of the lab or the sandbox) inside the block."""
        file = self.site.home / f"data/faults/{self.name}.json"
        file.write_text(json.dumps([rule | {"id": uuid.uuid4().hex} for rule in rules]))
        try:
            yield
        finally:
            file.unlink()

    def end_leases(self) -> None:
        """Frees a dead run's lock, as time would; that it does is tested with the stores."""
        for pool in self.network("subnetpools"):
            if pool["name"].startswith("hearth-lock-"):
                self.cloud.network.delete(f"/subnetpools/{pool['id']}", raise_exc=True)

    def faulted(self, since: float = 0) -> bool:
        return any(call["fault"] for call in self.calls(since))

    @contextlib.contextmanager
    def watching(self, look: Callable[[], None]) -> Iterator[None]:
        """Calls `look` again and again, in a thread, inside the block."""
        done = threading.Event()

        def loop() -> None:
            while not done.wait(self.seconds(0.3, 0.02)):
                look()

        with ThreadPoolExecutor(1) as pool:
            looking = pool.submit(loop)
            try:
                yield
            finally:
                done.set()
        looking.result()

    def guests(self) -> contextlib.AbstractContextManager:
        """Plays the guests: runs the user data of each ACTIVE server once, here, if it opts in."""
        played: set[str] = set()

        def play() -> None:
            for server in self.all_servers():
                if server["status"] == "ACTIVE" and server["id"] not in played:
                    played.add(server["id"])
                    if (script := self.user_data(server["id"])).startswith("#!/bin/sh\n# lab guest\n"):
                        subprocess.run(
                            ["sh", "-c", script],
                            capture_output=True,
                            timeout=60,
                            env={"PATH": os.environ["PATH"], "no_proxy": "127.0.0.1"},
                        )

        return self.watching(play)

    def user_data(self, server_id: str) -> str:
        server = self.admin.compute.get(f"/servers/{server_id}", microversion="2.3").json().get("server", {})
        return base64.b64decode(server.get("OS-EXT-SRV-ATTR:user_data") or "").decode()

    def write_console(self, server_id: str, text: str) -> None:
        with open(self.site.home / f"data/consoles/{server_id}", "a") as console:
            console.write(text)

    def upload_image(self, name: str) -> str:
        image = self.cloud.image.post("/images", json={"name": name, "disk_format": "raw", "container_format": "bare"})
        self.cloud.image.put(
            f"/images/{image.json()['id']}/file",
            data=b"\0" * 1024,
            raise_exc=True,
            headers={"Content-Type": "application/octet-stream"},
        )
        return image.json()["id"]

    def purge(self) -> None:
        """Frees what other projects share: hosts, segment ids, addresses on the shared networks, and Glance's disk."""
        for undo in self.on_purge:
            undo()
        for server in self.all_servers():
            self.admin.compute.delete(f"/servers/{server['id']}")
        for address in self.network("floatingips"):
            self.cloud.network.delete(f"/floatingips/{address['id']}")
        for port in self.ports():
            self.admin.network.delete(f"/ports/{port['id']}")
        for network in self.network("networks"):
            self.cloud.network.delete(f"/networks/{network['id']}")
        for image in self.images():
            if image["protected"]:
                self.cloud.image.patch(
                    f"/images/{image['id']}",
                    json=[{"op": "replace", "path": "/protected", "value": False}],
                    headers={"Content-Type": "application/openstack-images-v2.1-json-patch"},
                )
            self.cloud.image.delete(f"/images/{image['id']}")
