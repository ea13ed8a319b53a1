"""What a module returns of a stack."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..plan.addresses import membership, natural_order
from ..plan.changes import Change
from ..resources.collections import Body
from ..resources.networks import Net
from ..resources.ports import Port
from ..resources.server_addresses import addresses, read_ahead
from ..resources.servers import SERVER
from ..resources.subject import Subject
from ..resources.world import World
from ..state.model import Record, Revision, Stack
from ..values import MASK, Secret, hidden_lookups, is_secret, reveal, secret_texts, shown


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
    world: World, records: Iterable[Record], groups: Iterable[str], changes: Iterable[Change] = ()
) -> list[dict[str, Any]]:
    records = list(records)
    current = [
        each for each in records if each.type == SERVER.name and each.id and not each.retired and each.phase != "gone"
    ]
    subjects = [Subject(world, SERVER, record, record.properties) for record in current]
    read_ahead(world, (port for subject in subjects for port in subject.before["ports"] or []))
    actions, groups = {change.address: change.action for change in changes}, set(groups)
    hidden_networks = _hidden_networks(records)
    floating = secret_texts([each.properties.get("floating_ip_address") for each in records])
    by_id = {each.id: each for each in records if each.type == Port.name}
    found = []
    for subject in sorted(subjects, key=lambda each: natural_order(each.record.address)):
        address = subject.record.address
        group, member = membership(address, groups)
        ports = subject.before["ports"] or []
        given = secret_texts([subject.declared, *(by_id[port].properties for port in ports if port in by_id)])
        hidden = isinstance(subject.declared.get("name"), Secret)
        found.append(
            {
                "address": address,
                "id": subject.id,
                "name": shown(subject.declared["name"]) if hidden else subject.name,
                "group": group,
                "member": member,
                "addresses": _masked(addresses(world, ports), hidden_networks, given | floating),
                "action": actions.get(address),
            }
        )
    return found


def _hidden_networks(records: list[Record]) -> set[str]:
    """The names that a nested template hides are known from the records alone."""
    names = secret_texts([each.properties.get("name") for each in records if each.type == Net.name])
    for record in records:
        ids = hidden_lookups(record.lookups, record.properties)
        names |= {key.removeprefix("network:") for key, id in record.lookups.items() if id in ids}
    return names


def _masked(by_network: Mapping[str, list[Body]], hidden_networks: set[str], secrets: set[str]) -> dict[str, Any]:
    """Hidden networks are numbered from the second on, so that each keeps its addresses."""
    hidden = [name for name in by_network if name in hidden_networks or is_secret(name)]
    names = {name: f"{MASK} {number}" if number > 1 else MASK for number, name in enumerate(hidden, 1)}
    return {
        names.get(name, name): [
            entry | {key: MASK for key in ("addr", "OS-EXT-IPS-MAC:mac_addr") if entry[key] in secrets}
            for entry in entries
        ]
        for name, entries in by_network.items()
    }
