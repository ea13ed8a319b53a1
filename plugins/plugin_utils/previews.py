"""What the previews of this Ansible run have shown, for the tasks that preview the next stacks.

Each task runs in a process of its own, so this is kept in the run's private folder, which Ansible removes at its end.
"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._engine.ansible_io.masking import NO_LOG
from ..module_utils._engine.ansible_io.specs import plain
from ..module_utils._engine.model.markers import short_hash
from ..module_utils._engine.values import KNOWN_LATER, MASK


def _unmasked(value: Any) -> Any:
    """A masked output is as good as unknown: the run will pass on another value."""
    if isinstance(value, dict):
        return {key: _unmasked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unmasked(item) for item in value]
    return KNOWN_LATER if isinstance(value, str) and (value == NO_LOG or MASK in value) else value


class Previews:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def _file(self, stack_id: str) -> Path:
        return self._folder / f"hearth-preview-{short_hash(stack_id)}"

    def note(self, result: Mapping[str, Any], *, is_preview: bool, ends_stack: bool) -> None:
        """Takes the result of a module that plans. A run, or the preview of a delete, outdates the last preview."""
        if not (stack := result.get("stack")):
            return
        if not is_preview or ends_stack or result.get("failed"):
            self._file(stack["id"]).unlink(missing_ok=True)
            return
        names = [
            [change["type"], each["after"]]
            for change in result["changes"]
            for each in change["properties"]
            if each["name"] == "name" and isinstance(each["after"], str)
        ]
        descriptor, draft = tempfile.mkstemp(dir=self._folder)
        with open(descriptor, "w") as file:
            json.dump({"stack": stack["name"], "outputs": _unmasked(plain(result["outputs"])), "names": names}, file)
        os.replace(draft, self._file(stack["id"]))

    def outputs(self, stack_id: str) -> dict[str, Any] | None:
        file = self._file(stack_id)
        return dict(json.loads(file.read_text())["outputs"]) if file.exists() else None

    def coming(self, but: str | None) -> list[list[str]]:
        """The type and the name of each object that a stack would make or rename."""
        previews = [json.loads(file.read_text()) for file in sorted(self._folder.glob("hearth-preview-*"))]
        return [entry for preview in previews if preview["stack"] != but for entry in preview["names"]]
