"""The artifact `hearth_plans`: by stack name, what the role `plan` has published."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._engine.ansible_io.specs import plain
from ..module_utils._engine.ansible_io.variables import is_blank, typed
from ..module_utils._engine.errors import HearthError

Template = Callable[[Any], Any]


def published_plans(variables: Mapping[str, Any], template: Template) -> dict[str, Any]:
    """A plan's text may quote user data that looks like Jinja, so only the digests go through it."""
    plans = variables.get("hearth_plans")
    if isinstance(plans, str) and plans.lstrip().startswith(("{{", "{%")):
        plans = template(plans)
    if is_blank(plans):
        return {}
    found = {}
    for name, plan in (plans if isinstance(plans, Mapping) else typed("hearth_plans", plans, "dict")).items():
        if not isinstance(plan, Mapping) or is_blank(digest := template(plan.get("digest"))):
            raise HearthError(f"hearth_plans has no digest under '{name}'. Give it as the role plan published it.")
        found[str(name)] = {**plan, "digest": digest}
    return dict(plain(found))


def approving_digest(plans: Mapping[str, Any], name: str, otherwise: str | None) -> str | None:
    if name in plans:
        return str(plans[name]["digest"])
    if plans and not otherwise:
        raise HearthError(
            f"hearth_plans has no plan for the stack '{name}', only for {', '.join(plans)}, so nothing approves "
            f"this run. Plan the stack in the same workflow."
        )
    return otherwise
