"""Each of the sanity tests that tools/sanity.py runs can fail. `make lint` shows that they pass."""

import shutil
import subprocess
import sys

import pytest

from tests.support.playbook import ROOT

pytestmark = [pytest.mark.sandbox_only, pytest.mark.tooling]
FUTURE = "from __future__ import annotations\n"


@pytest.mark.parametrize(
    ("test", "file", "good", "bad", "complaint"),
    [
        ("validate-modules", "plugins/modules/stack.py", "default: refuse", "default: delete", "doc-default"),
        ("runtime-metadata", "meta/runtime.yml", "action_plugin:", "action_plugn:", "action_plugn"),
        ("import", "plugins/modules/stack.py", FUTURE, FUTURE + "import yaml\n", "No module named 'yaml'"),
        ("ansible-doc", "plugins/modules/stack.py", "options.intent", "options_intent", "options_intent"),
    ],
    ids=["validate-modules", "runtime-metadata", "import", "ansible-doc"],
)
def test_mistake_is_found(tmp_path, test, file, good, bad, complaint):
    copy = tmp_path / "ansible_collections/hearth/openstack"
    for folder in ("plugins", "meta"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "galaxy.yml", copy)
    for other in {*copy.glob("plugins/modules/*.py")} - {copy / "plugins/modules/stack.py"}:
        other.unlink()
    if test == "import":  # it would import the engine anew for each of its files
        shutil.rmtree(copy / "plugins/module_utils")
    (copy / file).write_text((copy / file).read_text().replace(good, bad))
    done = subprocess.run([sys.executable, ROOT / "tools/sanity.py", test], cwd=copy, capture_output=True, text=True)
    assert done.returncode == 1 and complaint in done.stdout, done.stdout + done.stderr
