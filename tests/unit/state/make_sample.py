"""Makes a sample of the current format: `PYTHONPATH=.cache python -m tests.unit.state.make_sample`.

Run it once for each new format. The samples of released formats never change.
"""

import shutil
import tempfile
from pathlib import Path

from ansible_collections.hearth.openstack.plugins.module_utils._engine.state.envelope import FORMAT

from tests.sandbox.server import Sandbox
from tests.support.hot import group, hot, param, server
from tests.support.project import Project
from tests.support.site import Site
from tests.support.stacks import InProcess

PASSPHRASES = {"plain": None, "encrypted": "correct horse"}


def template(count):
    parameters = {"password": {"type": "string", "hidden": True, "default": "hunter2"}}
    return hot(parameters=parameters, workers=group(count, server("vm%index%", user_data=param("password"))))


def make(sandbox, scratch, target, passphrase):
    """Two revisions, and the store as it is when a third is about to boot its server."""

    def copy_state(call):
        if str(call).startswith("nova POST") and str(call).endswith("/servers"):
            shutil.copytree(next(scratch.glob("state/*/*/shop")), target / "project/region/shop")

    stack = InProcess(Project(Site(sandbox)), scratch, "shop")
    options = {"state_store": str(scratch / "state"), "state_passphrase": passphrase}
    for count in (1, 2):
        stack.deploy(template(count), **options).succeeded()
    with sandbox.hooks(before=copy_state):
        stack.deploy(template(3), **options).succeeded()


if __name__ == "__main__":
    for name, passphrase in PASSPHRASES.items():
        with Sandbox() as sandbox, tempfile.TemporaryDirectory() as scratch:
            make(sandbox, Path(scratch), Path(__file__).with_name(f"format{FORMAT}") / name, passphrase)
