"""The user's files as bundles, and the one string in which all that may be secret travels to the module."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..template.bundle import Bundle
from ..template.fetch import is_url
from .specs import Options

SEALED = "sealed_inputs"
SENSITIVE = (
    "cloud",
    "auth",
    "client_key",
    "state_store",
    "state_passphrase",
    "previous_state_passphrase",
    "parameters",
    "base_parameters",
    "secret_parameters",
)
"""Ansible would write these to syslog and `-vvv`; marked `no_log`, each leaf would be starred out of every result."""


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def gather_bundles(
    options: Options, find: Callable[[str], str] = absolute, read: Callable[[str], bytes] | None = None
) -> dict[str, Bundle]:
    """The bundle of `template` and that of `base_template`, under those names, where the options ask for them."""
    if options.get("state", "present") != "present" or not options.get("template"):
        return {}
    from ..template.gather import gather

    def located(paths: list[str] | None) -> list[str]:
        return [path if is_url(path) else find(path.removeprefix("file://")) for path in paths or ()]

    return {
        f"{side}template": gather(
            located([options[f"{side}template"]])[0],
            located(options[f"{side}environment"]),
            parameters=options[f"{side}parameters"],
            secret_parameters=None if side else options["secret_parameters"],
            search_path=located(options["search_path"]),
            read=read,
        )
        for side in ("", "base_")
        if options.get(f"{side}template")
    }


@dataclass
class Parcel:
    """What the action plugin hands to the module."""

    options: Options = field(default_factory=dict)
    bundles: dict[str, Bundle] | None = None
    """None where the module is to read the files itself."""
    progress_file: str | None = None
    palette: dict[str, str] = field(default_factory=dict)
    """For each kind of line in a plan, a format string that colours it."""

    def seal(self) -> str:
        data: dict[str, Any] = dict(vars(self))
        if self.bundles is not None:
            data["bundles"] = {name: bundle.to_data() for name, bundle in self.bundles.items()}
        # The prefix keeps Ansible from taking the string for a dict.
        return "sealed:" + json.dumps(data)

    @classmethod
    def unseal(cls, text: str) -> Parcel:
        data = json.loads(text.removeprefix("sealed:"))
        if data["bundles"] is not None:
            data["bundles"] = {name: Bundle.from_data(bundle) for name, bundle in data["bundles"].items()}
        return cls(**data)
