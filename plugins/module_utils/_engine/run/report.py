"""What a module returns of a stack."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..model.context import Context
from ..plan.addresses import membership, natural_order
from ..state.records import Record, Revision, Stack
from ..values import reveal, shown


def latest(stack: Stack, base: Revision | None) -> Revision | None:
    """The revision that the cloud is meant to hold now."""
    return stack.pending.target if stack.pending and (stack.pending.unfinalized or base is None) else base


def plain_outputs(outputs: Mapping[str, Any]) -> dict[str, Any]:
    """An output that the template declares comes back as it is, secret or not."""
    return {name: shown(reveal(output["value"])) for name, output in outputs.items()}


def stack_facts(stack: Stack, revision: Revision | None) -> dict[str, Any]:
    outputs = revision.outputs if revision else {}
    return {
        "id": stack.id,
        "name": stack.name,
        "status": stack.status,
        "status_reason": stack.status_reason,
        "description": revision.description if revision else "",
        "created_at": stack.created_at or None,
        "updated_at": stack.updated_at,
        "parameters": shown(revision.parameters) if revision else {},
        "tags": list(stack.tags),
        "outputs": [
            {"output_key": name, "output_value": value, "description": outputs[name].get("description")}
            for name, value in plain_outputs(outputs).items()
        ],
    }


def server_facts(
    context: Context,
    records: Iterable[Record],
    groups: Iterable[str],
    actions: Mapping[str, str] = {},
    network: str | None = None,
) -> list[dict[str, Any]]:
    records, groups = [each for each in records if not each.given_to], set(groups)
    machines = set(context.types.machines.values())
    found = [each for machine in machines for each in machine.describe(context, records, network)]
    for server in found:
        group, member = membership(server["address"], groups)
        server |= {"group": group, "member": member, "action": actions.get(server["address"])}
    return sorted(found, key=lambda each: natural_order(each["address"]))
