"""The bundle of a Heat stack, with the hidden values that Heat withholds put back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ...errors import HearthError, did_you_mean
from ...template.bundle import Bundle
from ...template.gather import bundle_of
from ...values import MASK, leaves, reveal
from .heat_api import Tree


def read_bundle(heat: Tree, secrets: Mapping[str, Any]) -> Bundle:
    template, environment = heat.get("template"), heat.get("environment")
    given, defaults = (dict(environment.get(name) or {}) for name in ("parameters", "parameter_defaults"))
    declared = template.get("parameters") or template.get("Parameters") or {}
    withheld = {name for section in (given, defaults) for name, value in section.items() if value == MASK}
    if missing := sorted(name for name in withheld if secrets.get(name) is None):
        raise HearthError(
            f"Heat withholds the values of hidden parameters, and nothing was changed. "
            f"Give these in secret_parameters: {', '.join(missing)}."
        )
    for name in secrets.keys() - withheld:
        _check_known(name, secrets[name], declared, defaults | given)
    defaults |= {name: secrets[name] for name, value in defaults.items() if value == MASK}
    sections = {"parameter_defaults": defaults, "resource_registry": environment.get("resource_registry")}
    return bundle_of(
        json.dumps(template, indent=2),
        [json.dumps({name: section for name, section in sections.items() if section}, indent=2)],
        heat.get("files"),
        {name: value for name, value in given.items() if name not in secrets},
        {name: value for name, value in secrets.items() if name in declared},
    )


def _check_known(name: str, value: Any, declared: Mapping[str, Any], shown: Mapping[str, Any]) -> None:
    """A value that Heat does show may be given too, to keep it secret, but it must be the same."""
    if name not in declared and name not in shown:
        raise HearthError(
            f"secret_parameters has '{name}', which is no parameter of Heat's stack.{did_you_mean(name, declared)}"
        )
    schema = declared.get(name) or {}
    if _spelling(value) != _spelling(shown.get(name, schema.get("default", schema.get("Default")))):
        raise HearthError(f"The value of '{name}' in secret_parameters is not the one that Heat's stack has.")


def _spelling(value: Any) -> str:
    """Heat's client sends every value as text."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return str(value)
    if isinstance(value, list):
        return ",".join(map(str, value))
    return json.dumps(value, sort_keys=True) if isinstance(value, dict) else str(value)


def _texts(value: Any) -> list[str]:
    return [str(leaf) for leaf in leaves(reveal(value)) if leaf not in (None, "")]


def verify_secrets(secrets: Mapping[str, Any], witnesses: Iterable[tuple[str, Any, Any]]) -> list[str]:
    """Each witness is a place, what the given values make of it, and what is really there.

    Returns the names of the values that showed nowhere.
    """
    unproven = set(secrets)
    for place, expected, actual in witnesses:
        ours, theirs = _texts(expected), _texts(actual)
        for name, value in secrets.items() if theirs else ():
            # A short value turns up inside others by chance.
            for text in _texts(value):
                whole, inside = text in ours, len(text) >= 4 and any(text in each for each in ours)
                if not (whole or inside):
                    continue
                if not (text in theirs if whole else any(text in each for each in theirs)):
                    raise HearthError(
                        f"The value of '{name}' in secret_parameters is not the one that Heat's stack has: "
                        f"{place} holds another. Nothing was changed."
                    )
                unproven.discard(name)
    return sorted(unproven)
