"""The ways to build the cluster. Each has `apply(members)` and `delete()`, and most have `roll(members)`."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.design import BATCH, CIDR, FILES, cluster
from tests.support.playbook import ROOT, Playbook
from tests.support.project import until

TOFU_PREFIX = ROOT / ".cache/tofu"


class Hearth:
    """Whole ansible-playbook runs."""

    def __init__(self, project, scratch):
        self.stack = Playbook(project, scratch)

    def apply(self, members, release="one"):
        self.stack.deploy(cluster(members, release), files=FILES).succeeded()

    def roll(self, members):
        self.apply(members, "two")

    def delete(self):
        self.stack.delete().succeeded()


class Heat:
    """From the request to the final status, without a client's start-up."""

    def __init__(self, project, scratch):
        self.api, self.path = project.cloud.orchestration, None

    def roll(self, members):
        self.apply(members, "two")

    def apply(self, members, release="one"):
        files = {name: json.dumps(body) for name, body in FILES.items()}
        request = {"template": cluster(members, release), "files": files}
        if self.path:
            self.api.put(self.path, json=request, raise_exc=True)
        else:
            reply = self.api.post("/stacks", json=request | {"stack_name": "app"}, raise_exc=True)
            self.path = f"/stacks/app/{reply.json()['stack']['id']}"
        self._await(("CREATE_COMPLETE", "UPDATE_COMPLETE"))

    def delete(self):
        self.api.delete(self.path, raise_exc=True)
        until(lambda: self._status().startswith("DELETE"))
        self._await(("DELETE_COMPLETE",))

    def _status(self):
        stacks = self.api.get("/stacks", params={"name": "app"}).json()["stacks"]
        return stacks[0]["stack_status"] if stacks else "DELETE_COMPLETE"

    def _await(self, good):
        until(lambda: not self._status().endswith("IN_PROGRESS"), 900)
        assert self._status() in good


class Floor:
    """The fewest calls that do the job, with no state, plan or safety."""

    def __init__(self, project, scratch):
        import openstack

        self.cloud = openstack.connect(load_yaml_config=False, load_envvars=False, **project.connection)
        self.pool = ThreadPoolExecutor(8)

    def _post(self, api, path, key, body):
        return api.post(path, json={key: body}, raise_exc=True).json()[key]

    def _await(self, path, count):
        while len(self.cloud.compute.get(path).json()["servers"]) != count:
            time.sleep(0.5)

    def apply(self, members):
        network, compute = self.cloud.network, self.cloud.compute
        self.net = self._post(network, "/networks", "network", {})["id"]
        self._post(network, "/subnets", "subnet", {"network_id": self.net, "cidr": CIDR, "ip_version": 4})
        self.firewall = self._post(network, "/security-groups", "security_group", {"name": "fw"})["id"]
        rule = {"security_group_id": self.firewall, "direction": "ingress", "protocol": "icmp"}
        self._post(network, "/security-group-rules", "security_group_rule", rule)
        ports = [{"network_id": self.net, "security_groups": [self.firewall]}] * members
        self.ports = [port["id"] for port in self._post(network, "/ports", "ports", ports)]
        self.kind = {
            "flavorRef": compute.find_flavor("m1.tiny").id,
            "imageRef": self.cloud.image.find_image("cirros").id,
        }
        self.servers = list(self.pool.map(self._boot, self.ports))
        self._await("/servers?status=ACTIVE", members)

    def _boot(self, port):
        body = self.kind | {"name": port, "networks": [{"port": port}]}
        return self._post(self.cloud.compute, "/servers", "server", body)["id"]

    def _each(self, method, paths, body=None):
        list(self.pool.map(lambda path: self.cloud.compute.request(path, method, json=body, raise_exc=True), paths))

    def roll(self, members):
        """The same writes as the collection's: an old server is stopped and kept until its successor is up."""
        for start in range(0, members, BATCH):
            old, ports = self.servers[start : start + BATCH], self.ports[start : start + BATCH]
            self._each("POST", [f"/servers/{id}/action" for id in old], {"os-stop": None})
            self._await("/servers?status=SHUTOFF", len(old))
            self._each("DELETE", [f"/servers/{id}/os-interface/{port}" for id, port in zip(old, ports, strict=True)])
            while any(
                each["addresses"] for each in self.cloud.compute.get("/servers/detail?status=SHUTOFF").json()["servers"]
            ):
                time.sleep(0.5)
            self.servers[start : start + BATCH] = self.pool.map(self._boot, ports)
            self._await("/servers?status=ACTIVE", members)
            self._each("DELETE", [f"/servers/{id}" for id in old])
            self._await("/servers", members)

    def delete(self):
        network = self.cloud.network
        self._each("DELETE", [f"/servers/{id}" for id in self.servers])
        self._await("/servers", 0)
        list(self.pool.map(lambda id: network.delete(f"/ports/{id}", raise_exc=True), self.ports))
        network.delete(f"/security-groups/{self.firewall}", raise_exc=True)
        network.delete(f"/networks/{self.net}", raise_exc=True)


class Tofu:
    """Whole `tofu` runs with its default parallelism and local state, both programs as conda-forge builds them."""

    @staticmethod
    def install():
        """Whether it is there now."""
        if not (TOFU_PREFIX / "bin/tofu").exists() and shutil.which("micromamba"):
            packages = ["opentofu", "terraform-provider-openstack"]
            command = ["micromamba", "create", "-qy", "--no-deps", "-p", TOFU_PREFIX, "-c", "conda-forge", *packages]
            subprocess.run(command, check=False, stdout=subprocess.DEVNULL)
        return (TOFU_PREFIX / "bin/tofu").exists()

    def __init__(self, project, scratch):
        self.folder = Path(scratch)
        provider = next(
            path for path in TOFU_PREFIX.rglob("terraform-provider-openstack*") if path.stat().st_size > 1e6
        )
        (self.folder / "provider").mkdir()
        (self.folder / "provider/terraform-provider-openstack").symlink_to(provider)
        overrides = f'dev_overrides {{\n "hashicorp/openstack" = "{self.folder}/provider"\n}}'
        (self.folder / "tofurc").write_text(f"provider_installation {{\n{overrides}\n}}\n")
        shutil.copy(Path(__file__).with_name("cluster.tf"), self.folder)
        self.environment = {"PATH": os.environ["PATH"], "TF_CLI_CONFIG_FILE": str(self.folder / "tofurc")}
        self.environment |= {f"OS_{name.upper()}": value for name, value in project.connection["auth"].items()}
        self.members = 0

    def _run(self, verb):
        command = [TOFU_PREFIX / "bin/tofu", verb, "-auto-approve", "-no-color", f"-var=members={self.members}"]
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr

    def apply(self, members):
        self.members = members
        self._run("apply")

    def delete(self):
        self._run("destroy")
