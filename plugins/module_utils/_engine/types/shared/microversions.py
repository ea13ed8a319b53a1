"""Refuses the steps that need a microversion which the cloud lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ...model.context import Context
from ...plan.steps import Plan, Step
from ...template.problems import Problem, TemplateError
from ..cinder.volume_sharing import is_shared
from ..neutron.qos_rules import MinimumBandwidthRule
from ..nova.old_nova import BOOT_ONLY, is_boot_only, qos_policy_of, reserves_bandwidth
from ..nova.server.server_table import declared_ports, devices, given_volumes

_RELEASES = {
    "2.52": "Pike",
    "2.57": "Queens",
    "2.60": "Queens",
    "2.64": "Rocky",
    "2.67": "Stein",
    "2.79": "Train",
    "3.42": "Pike",
    "3.46": "Queens",
    "3.47": "Queens",
}
_WITHOUT_FILES = ("2.57", "2.60", "2.67")
"""Those of a boot or a rebuild that came after `personality` went."""
_NO_MULTIATTACH = "Give the volume a type without multiattach"


@dataclass(frozen=True)
class _Need:
    version: str
    """2.x is Nova's, 3.x Cinder's."""
    what: str
    name: str
    """The property to point at."""
    advice: str
    applies: Callable[[], object]
    """It may read the cloud, and is asked only where the microversion is lacking."""


def _is_multiattach(context: Context, volume: Any) -> bool:
    if isinstance(volume, str):
        return is_shared(context, volume)
    planned = context.outlook.planned.get(("volume", volume))
    id = planned.properties["volume_type"] if planned else None
    if own := context.outlook.planned.get(("volume_type", id)):
        specs = own.properties["metadata"]
    else:
        specs = (context.lookups.get("volume_type", id) or {}).get("extra_specs") if isinstance(id, str) else None
    return isinstance(specs, dict) and specs.get("multiattach") == "<is> True"


def _of_server(step: Step) -> Iterator[_Need]:
    given, context, changed = step.resource.properties, step.resource.context, step.resource.changed
    if not step.is_new:
        advice = "Use user_data_update_policy REPLACE or IGNORE"
        yield _Need("2.57", "a rebuild with new user_data", "user_data", advice, lambda: "user_data" in changed)
        yield _Need(
            "2.79",
            "a resize of a server whose port has a minimum bandwidth",
            "flavor",
            "Use flavor_update_policy REPLACE",
            lambda: "flavor" in changed and any(reserves_bandwidth(context, id) for id in declared_ports(given)),
        )
        return
    mapping = "block_device_mapping" if given["block_device_mapping"] else "block_device_mapping_v2"
    yield _Need("2.52", "a server", "", "It boots with a tag, by which the stack finds it", lambda: True)
    yield _Need(
        "2.67",
        f"volume_type in {mapping}",
        mapping,
        "Make the volume an OS::Cinder::Volume of that type, and give its volume_id",
        lambda: any("volume_type" in device for device in devices(given)),
    )
    yield _Need(
        "2.60",
        "a multiattach volume",
        mapping,
        _NO_MULTIATTACH,
        lambda: any(_is_multiattach(context, id) for id in given_volumes(given)),
    )


def _of_attachment(step: Step) -> Iterator[_Need]:
    context, volume = step.resource.context, step.resource.properties["volume_id"]
    yield _Need("2.60", "a multiattach volume", "volume_id", _NO_MULTIATTACH, lambda: _is_multiattach(context, volume))


def _of_group(step: Step) -> Iterator[_Need]:
    rules = step.resource.properties["rules"]
    given = any(rules.values()) if isinstance(rules, dict) else False
    yield _Need("2.64", "a server group with rules", "rules", "Leave rules out", lambda: given and step.is_new)


def _of_volume(step: Step) -> Iterator[_Need]:
    resource, given = step.resource, step.resource.properties

    def lists_snapshots() -> object:
        image = resource.context.lookups.get("image", given["image"]) if isinstance(given["image"], str) else None
        return image and image.get("block_device_mapping") and not image.get("size")

    if not step.is_new:
        grows = "size" in resource.changed and given["size"] and resource.live and resource.live["attachments"]
        yield _Need("3.42", "growing an attached volume", "size", "Detach it in an earlier run", lambda: grows)
        return
    # An older Cinder takes both requests, and makes an empty volume.
    advice = "Restore the backup by hand, and give that volume's id as source_volid"
    yield _Need("3.47", "a volume from a backup", "backup_id", advice, lambda: given["backup_id"])
    advice = "Give the snapshot_id that the image lists"
    yield _Need("3.46", "a volume from the image of a volume-backed server", "image", advice, lists_snapshots)


_NEEDS = {
    "OS::Nova::Server": _of_server,
    "OS::Nova::ServerGroup": _of_group,
    "OS::Cinder::Volume": _of_volume,
    "OS::Cinder::VolumeAttachment": _of_attachment,
}


def _lacking(step: Step, context: Context) -> Iterator[Problem]:
    for need in _NEEDS[step.type.name](step):
        title, service = ("Nova", context.cloud.compute) if need.version[0] == "2" else ("Cinder", context.cloud.volume)
        if not service.supports(need.version) and need.applies():
            version = f"{title}'s microversion {need.version} ({_RELEASES[need.version]})"
            message = f"{need.what} needs {version}, which this cloud lacks. {need.advice}"
            yield Problem(message, step.leaf.place_of(need.name), step.address)
        elif step.resource.properties.get("personality") and need.version in _WITHOUT_FILES and need.applies():
            message = f"Nova takes {need.what} or a personality, and not both. Put the files in user_data"
            yield Problem(message, step.leaf.place_of("personality"), step.address)


def _stranded(step: Step, context: Context) -> Iterator[Problem]:
    """A server that an earlier release stopped and unplugged for a successor."""
    if step.resource.data.get("gave_way") == "wholly" and any(
        is_boot_only(context, port) for port in declared_ports(step.resource.applied)
    ):
        advice = f"Finish the run that replaces it, or deploy with {step.address} in the option replace"
        yield Problem(f"it cannot get its ports back, as {BOOT_ONLY}. {advice}", step.leaf.place, step.address)


def _to_be_stranded(plan: Plan, context: Context) -> Iterator[Problem]:
    """A rollback deletes a new rule last, too late for the server that waits for its ports."""
    rules = [step for step in plan.acting() if step.is_new and isinstance(step.type, MinimumBandwidthRule)]
    if not rules or context.cloud.compute.supports("2.88") or not context.cloud.compute.supports("2.72"):
        return
    policies = {step.resource.properties["policy"] for step in rules}
    for step in plan.acting():
        kept = (each for each in step.displaced if each.type.kind == "server" and each.record.key not in plan.early)
        ports = (port for old in kept if old.record.committed for port in declared_ports(old.applied))
        if any(qos_policy_of(context, port) in policies for port in ports):
            advice = "Add the minimum bandwidth in an earlier run, or use replace_strategy delete_old"
            message = f"a rollback could not give it its ports back, as {BOOT_ONLY}. {advice}"
            yield Problem(message, step.leaf.place, step.address)


def check_microversions(plan: Plan, context: Context) -> None:
    steps = [step for step in plan.acting() if step.type.name in _NEEDS and not step.resource.record.external]
    problems = [problem for step in steps for problem in _stranded(step, context)]
    # An undo asks only for what this cloud has done before.
    problems += [problem for step in steps if not plan.goal.undoing for problem in _lacking(step, context)]
    problems += () if plan.goal.undoing else _to_be_stranded(plan, context)
    if problems:
        raise TemplateError(problems)
