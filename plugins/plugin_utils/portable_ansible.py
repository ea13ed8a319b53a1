"""Packs the controller's ansible-core for a server that has none, since its playbooks may not run on the controller."""

from __future__ import annotations

import os
import zipfile
from importlib import import_module, metadata
from pathlib import Path

# Each of these works without its compiled parts.
_PACKAGES = {
    "ansible": "ansible-core",
    "jinja2": "jinja2",
    "markupsafe": "markupsafe",
    "packaging": "packaging",
    "yaml": "PyYAML",
}
# Python looks for packages beside its script, so the playbook's own commands get no PYTHONPATH.
_SCRIPT = "from ansible.cli.playbook import main\n\nmain()\n"


def least_python() -> str:
    """Such as 3.11."""
    return metadata.metadata("ansible-core")["Requires-Python"].removeprefix(">=")


def packed(folder: Path) -> Path:
    """A zip file, which is made once for each folder."""
    path = folder / "portable-ansible.zip"
    if path.exists():
        return path
    draft = path.with_suffix(f".{os.getpid()}")
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("ansible-playbook", _SCRIPT)
        for package, distribution in _PACKAGES.items():
            _add(archive, package, distribution)
    draft.replace(path)
    return path


def _add(archive: zipfile.ZipFile, package: str, distribution: str) -> None:
    root = Path(str(import_module(package).__file__)).parent
    for path in root.rglob("*"):
        if path.is_file() and path.suffix not in (".pyc", ".so"):
            archive.write(path, path.relative_to(root.parent))
    # Ansible checks the releases of its libraries when it starts.
    about = f"Name: {distribution}\nVersion: {metadata.version(distribution)}\n"
    archive.writestr(f"{distribution.replace('-', '_')}-0.dist-info/METADATA", about)
