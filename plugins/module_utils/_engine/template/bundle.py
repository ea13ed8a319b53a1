"""Everything that a stack is made from, with no tie to the machine that it was read on."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import HearthError
from .placeholders import with_placeholders
from .redaction import masked_inputs


def as_json(parameters: Mapping[str, Any] | None) -> dict[str, Any]:
    """A caller's parameters as Heat's API would receive them: a date is text, and so is every key."""
    try:
        return with_placeholders(json.loads(json.dumps(dict(parameters or {}), default=str, allow_nan=False)))
    except (TypeError, ValueError, RecursionError):
        raise HearthError("Parameters must be text, finite numbers, booleans, lists and maps.") from None


@dataclass(frozen=True)
class Bundle:
    template: str
    """A name in `files`, as each of `environments` is."""
    environments: tuple[str, ...] = ()
    files: Mapping[str, str | bytes] = field(default_factory=dict, repr=False)
    """By path from the template's folder, or by URL. Only what is not UTF-8 text is bytes."""
    links: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each file, the name in `files` of every reference as it is written there."""
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    secret_parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    alarm_receiver: str = ""
    """What the URLs of scaling policies begin with."""

    def to_data(self) -> dict[str, Any]:
        return {
            "template": self.template,
            "environments": list(self.environments),
            "files": {
                name: content if isinstance(content, str) else {"base64": base64.b64encode(content).decode()}
                for name, content in self.files.items()
            },
            "links": {name: dict(links) for name, links in self.links.items()},
            # As text, so that a store that sorts keys cannot change the order in which `repeat` reads a map.
            "parameters": {name: json.dumps(value) for name, value in self.parameters.items()},
            "secret_parameters": {name: json.dumps(value) for name, value in self.secret_parameters.items()},
        } | ({"alarm_receiver": self.alarm_receiver} if self.alarm_receiver else {})

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Bundle:
        return cls(
            template=data["template"],
            environments=tuple(data["environments"]),
            files={
                name: content if isinstance(content, str) else base64.b64decode(content["base64"])
                for name, content in data["files"].items()
            },
            links={name: dict(links) for name, links in data["links"].items()},
            parameters={name: json.loads(text) for name, text in data["parameters"].items()},
            secret_parameters={name: json.loads(text) for name, text in data["secret_parameters"].items()},
            alarm_receiver=data.get("alarm_receiver", ""),
        )

    def with_parameters(
        self, parameters: Mapping[str, Any] | None = None, secret_parameters: Mapping[str, Any] | None = None
    ) -> Bundle:
        """The new values replace those of the same name, whether these were secret or not."""
        plain, secret = as_json(parameters), as_json(secret_parameters)
        kept = {name: value for name, value in self.secret_parameters.items() if name not in plain}
        return replace(
            self,
            parameters={name: value for name, value in {**self.parameters, **plain}.items() if name not in secret},
            secret_parameters=kept | secret,
        )

    def digest(self) -> str:
        """Covers the secrets too, so a weak one could be guessed from it: never show it as it is."""
        return hashlib.sha256(json.dumps(self.to_data(), sort_keys=True).encode()).hexdigest()

    def shown(self) -> dict[str, Any]:
        """Safe to print. A file that holds a hidden value is written anew, without it and without comments."""
        files, parameters = masked_inputs(self)
        return {
            "template": self.template,
            "environments": list(self.environments),
            "files": files,
            "parameters": parameters,
        }
