"""Runs ansible-test's validate-modules, runtime-metadata, import and ansible-doc, without its downloads.

ansible-test would fetch a virtual environment for each. This starts the same scripts, which ship in ansible-core,
with the packages of requirements-dev.txt. Run it in ROOT/ansible_collections/hearth/openstack, as lint-collection
does, with the names of the tests or with none for all. As in ansible-test, any output of a script is a failure.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

import yaml

COLLECTION = "hearth.openstack"
DOCUMENTED = {"module": "modules", "inventory": "inventory", "lookup": "lookup", "filter": "filter"}
"""The folder of each type of plugin that ansible-doc shows."""
SCRIPTS = Path(str(distribution("ansible-core").locate_file("ansible_test/_util")))


def sources(folder: str) -> list[str]:
    return sorted(str(path) for path in Path("plugins", folder).rglob("*.py"))


def run(*command: str | Path, stdout_is_wanted: bool = False, **variables: str) -> str:
    """Returns the command's complaints."""
    environment = os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(Path.cwd().parents[2])} | variables
    # ansible-core draws this from the package cryptography, which ansible-test's own environments lack.
    environment["PYTHONWARNINGS"] = "ignore:DSA is deprecated"
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    said = done.stderr if stdout_is_wanted else done.stdout + done.stderr
    return said or (f"exit status {done.returncode}" if done.returncode else "")


def validate_modules() -> Iterator[str]:
    script = SCRIPTS / "controller/sanity/validate-modules/validate.py"
    version = yaml.safe_load(Path("galaxy.yml").read_text())["version"]
    folder = "ansible_collections/" + COLLECTION.replace(".", "/")
    options = ["--arg-spec", "--collection", folder, "--collection-version", version]
    for plugin_type, plugins in DOCUMENTED.items():
        # ansible-test leaves filters out too, since one file may hold many.
        if plugin_type != "filter":
            yield run(sys.executable, script, *options, "--plugin-type", plugin_type, *sources(plugins))


def runtime_metadata() -> Iterator[str]:
    yield run(sys.executable, SCRIPTS / "controller/sanity/code-smell/runtime-metadata.py", "meta/runtime.yml")


def imports() -> Iterator[str]:
    """A module must import with the standard library alone, and any other plugin with Jinja and PyYAML too."""
    of_modules = sources("modules") + sources("module_utils")
    for importer_type, paths, packages in (
        ("module", of_modules, ["ansible-core"]),
        ("plugin", sorted({*sources("")} - {*of_modules}), ["ansible-core", "Jinja2", "MarkupSafe", "PyYAML"]),
    ):
        with tempfile.TemporaryDirectory() as visible:
            for package in map(distribution, packages):
                for name in {file.parts[0] for file in package.files or ()} - {".."}:
                    Path(visible, name).symlink_to(str(package.locate_file(name)))
            yield run(
                *(sys.executable, "-S", str(SCRIPTS / "target/sanity/import/importer.py"), *paths),
                PYTHONPATH=visible,
                SANITY_TEMP_PATH=visible,
                SANITY_IMPORTER_TYPE=importer_type,
                SANITY_COLLECTION_FULL_NAME=COLLECTION,
                SANITY_EXTERNAL_PYTHON=sys.executable,
                SANITY_YAML_TO_JSON=str(SCRIPTS / "controller/tools/yaml_to_json.py"),
            )


def ansible_doc() -> Iterator[str]:
    for plugin_type, plugins in DOCUMENTED.items():
        names = [f"{COLLECTION}.{Path(path).stem}" for path in sources(plugins)]
        for output_format in ([], ["--json"]):
            yield run(
                Path(sys.executable).with_name("ansible-doc"),
                "-t",
                plugin_type,
                *output_format,
                *names,
                stdout_is_wanted=True,
            )


TESTS = {
    "validate-modules": validate_modules,
    "runtime-metadata": runtime_metadata,
    "import": imports,
    "ansible-doc": ansible_doc,
}


def main() -> int:
    status = 0
    for name in sys.argv[1:] or TESTS:
        print(f'Running sanity test "{name}"', flush=True)
        for complaint in filter(None, TESTS[name]()):
            print(complaint.rstrip(), flush=True)
            status = 1
    return status


if __name__ == "__main__":
    raise SystemExit(main())
