"""The collection as users get it, and the tools that they use on it."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.ansible.plays import EXAMPLES, variables
from tests.support.playbook import ROOT

pytestmark = [pytest.mark.sandbox_only, pytest.mark.tooling]


def run(*command, cwd=ROOT, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OS_", "HEARTH_"))}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=inherited | {"PATH": path} | {name: str(value) for name, value in environment.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    dist = tmp_path_factory.mktemp("built") / "dist"
    run("ansible-galaxy", "collection", "build", "--output-path", dist)
    [built] = dist.iterdir()
    return built


def install(source, folder):
    run("ansible-galaxy", "collection", "install", source, "-p", folder, ANSIBLE_COLLECTIONS_PATH=folder)
    return ("env", f"ANSIBLE_COLLECTIONS_PATH={folder}", "ansible-playbook")


def test_tarball_holds_the_product_alone(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    assert {name.split("/")[0] for name in names} == {
        *("plugins", "roles", "playbooks", "meta", "docs", "examples", "extensions", "requirements.txt"),
        *("README.md", "CHANGELOG.md", "LICENSE", "MANIFEST.json", "FILES.json"),
    }
    assert not [name for name in names if "__pycache__" in name or "/." in name or "molecule" in name]
    eda = {"extensions/eda/rulebooks/autoscale.yml", "extensions/eda/plugins/event_filter/alarm_hint.py"}
    assert eda <= set(names)


@pytest.mark.slow
def test_installed_tarball_runs_the_tour(tarball, playbook, project, tmp_path):
    tour = tmp_path / "ansible_collections/hearth/openstack/examples/tour.yml"
    done = playbook.command(*install(tarball, tmp_path), str(tour), "--diff").succeeded()
    assert "-/+ web/0/server" in done.printed and done.writes and project.inventory() == {}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_collection_installed_from_git_deploys(playbook, project, tmp_path):
    command = install(f"git+file://{ROOT}", tmp_path)
    settings = variables(name="app", template=EXAMPLES / "baremetal/node.yaml")
    playbook.command(*command, "hearth.openstack.deploy", *settings).succeeded()
    assert list(project.servers()) == ["machine"]


def test_ansible_builder_accepts_the_execution_environment(tarball, tmp_path):
    definition = shutil.copytree(EXAMPLES / "awx", tarball.parents[1] / "examples/awx") / "execution-environment.yml"
    run("ansible-builder", "create", "-f", definition, "-c", tmp_path)
    assert (tmp_path / "_build/collections" / tarball.name).is_file()
    assert tarball.name in (tmp_path / "_build/requirements.yml").read_text()


@pytest.mark.parametrize("scenario", ["default", "replace"])
def test_molecule(scenario, tmp_path):
    run("molecule", "test", "-s", scenario, MOLECULE_EPHEMERAL_DIRECTORY=tmp_path, ANSIBLE_HOME=tmp_path / "home")
