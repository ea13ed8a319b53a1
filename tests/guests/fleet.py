"""The guests of one project, as a test sees them."""

import contextlib
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from tests.guests.machines import HERE, Boot, Guest
from tests.guests.mirror import Mirror
from tests.support.project import Project, until

HOME = Path(os.environ.get("LAB_HOME", "/var/tmp/openstack-lab")) / "guest-image"


def _build(script: str) -> None:
    built = subprocess.run([HERE / script, HOME], stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    assert built.returncode == 0, f"the guests' image was not built:\n{built.stdout[-2000:]}{built.stderr[-2000:]}"


class Guests:
    """They run until `parts` is closed. A `server` is an id, or the name of one server that exists."""

    def __init__(self, project: Project, parts: contextlib.ExitStack) -> None:
        _build("build")
        self._project = project
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=HOME)))
        self._thread = parts.enter_context(ThreadPoolExecutor(1))
        self._mirror = self._thread.submit(Mirror, project, HOME / "base", folder).result()
        parts.callback(lambda: self._thread.submit(self._mirror.close).result())
        parts.enter_context(project.watching(self._follow))

        key, self.known_hosts = folder / "key", folder / "known_hosts"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", key], check=True)
        self.known_hosts.touch()
        self.public_key = key.with_suffix(".pub").read_text().strip()
        self.on_network = self._mirror.switch.namespace.enter
        """Before a command, runs it where the guests' fixed IPs can be reached, and nothing else."""
        # Nothing here may change how Ansible treats localhost, as `ansible_become` or an interpreter would.
        self.ansible_variables = {
            "ansible_user": "debian",
            "ansible_ssh_private_key_file": str(key),
            "ansible_ssh_pipelining": True,
            "ansible_ssh_args": "-F /dev/null -o IdentitiesOnly=yes -o IdentityAgent=none",
            "ansible_ssh_common_args": f"-o ProxyCommand='{' '.join(self.on_network)} socat - TCP:%h:%p' "
            f"-o UserKnownHostsFile={self.known_hosts} -o StrictHostKeyChecking=accept-new",
        }

    def add_agents(self) -> None:
        """The servers that are made from now on have Heat's agents, and reach Swift."""
        _build("build-agents")
        port = urlsplit(self._project.cloud.object_store.get_endpoint()).port
        assert port
        self._thread.submit(self._mirror.add_agents, HOME / "agents", port).result()

    def read(self, server: str, path: str) -> str | None:
        guest = self._find(server)
        return self._thread.submit(guest.read, path).result() if guest else None

    def booted(self, *servers: str) -> None:
        def is_booted(server: str) -> bool:
            guest = self._find(server)
            return guest is not None and guest.boot is not None and "lab: booted" in guest.console()

        until(lambda: all(map(is_booted, servers)), 240)

    def run(self, server: str, script: str) -> str:
        boot: Boot = until(lambda: (guest := self._find(server)) and guest.boot)
        done = boot.run("sh", "-c", script)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def logs(self) -> str:
        """The end of each console."""

        def tail(guest: Guest) -> str:
            return "\n".join([line[:400] for line in guest.console().splitlines() if "ci-info" not in line][-12:])

        followed = self._thread.submit(self._mirror.followed.copy).result()
        return "\n".join(f"--- guest {uuid}\n{tail(each.guest)}" for uuid, each in followed.items())

    def _follow(self) -> None:
        self._thread.submit(self._mirror.look).result()
        time.sleep(0.3)  # the cloud shares its cores with the guests

    def _find(self, server: str) -> Guest | None:
        """As the cloud is now."""

        def find() -> Guest | None:
            mirror = self._mirror
            mirror.look()
            named = [uuid for uuid, each in mirror.servers.items() if each["name"] == server]
            ids = [server] if server in mirror.servers or server in mirror.followed else named
            assert len(ids) == 1, f"{len(ids)} servers are named {server}"
            return mirror.followed[ids[0]].guest if ids[0] in mirror.followed else None

        return self._thread.submit(find).result()
