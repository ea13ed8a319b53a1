"""The ports and volumes of a server: noting them, handing them on, and taking them back."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress
from typing import Any

from ..cloud.errors import NotFound
from .collections import PORTS, Body
from .nova import Machine, macs_of, volumes_of
from .server_table import boot_volume, devices, given_volumes, per_port
from .subject import Subject


def attached_ports(subject: Subject) -> list[str]:
    """In the order of the guest's interfaces."""
    ports = {port["id"]: port for port in PORTS.search(subject.cloud, device_id=subject.id)}
    order, macs = subject.data.get("order") or subject.before["ports"] or [], macs_of(subject.body)

    def position(id: str) -> tuple[int, int]:
        mac = ports[id]["mac_address"]
        return order.index(id) if id in order else len(order), macs.index(mac) if mac in macs else len(macs)

    return sorted(ports, key=position)


def guest_volumes(subject: Subject) -> list[str]:
    """Those that the stack did not attach."""
    own = {*given_volumes(subject.before), *made_volumes(subject)}
    return [id for id in volumes_of(subject.body) if id not in own and not subject.world.attaches(subject.id, id)]


def inventory(subject: Subject) -> dict[str, Any]:
    """What is attached, and which of it others attached."""
    world, ports = subject.world, attached_ports(subject)
    attachments = subject.cloud.compute.get(f"{world.servers.url(subject.id)}/os-volume_attachments")[
        "volumeAttachments"
    ]
    flags = volumes_of(subject.body)
    volumes = [
        {"id": each["volumeId"], "device": each.get("device"), "flag": flags.get(each["volumeId"], False)}
        for each in sorted(attachments, key=lambda each: (len(each.get("device") or ""), each.get("device") or ""))
    ]
    guests = guest_volumes(subject)
    declared = {port for ports in subject.declared_values("ports")[1:] for port in ports or []}
    return {
        "ports": ports,
        "volumes": volumes,
        "guests": {
            "ports": [port for port in ports if port not in declared and world.record_with_id("port", port) is None],
            "volumes": [volume for volume in volumes if volume["id"] in guests],
        },
    }


def inheritance(subject: Subject) -> dict[str, list[Any]]:
    """What others had attached to the servers that this one displaces."""
    ports: list[str] = []
    volumes: dict[str, Body] = {}
    for other in subject.siblings:
        for guests in filter(None, ((other.saved or {}).get("guests"), other.data.get("inherited"))):
            ports += [port for port in guests["ports"] if port not in ports]
            volumes |= {volume["id"]: volume for volume in guests["volumes"]}
    return {"ports": ports, "volumes": list(volumes.values())}


def set_ports(subject: Subject, machine: Machine, guests: list[str]) -> None:
    """Brings the interfaces to the declared list, followed by those of `guests` that are free or here."""
    wanted, attached = list(subject.properties["ports"]), attached_ports(subject)
    ours = {port for ports in subject.declared_values("ports") for port in ports or []}
    leaving = [port for port in attached if port not in wanted and (port in ours or subject.strict)]
    # A tag is given with the attach, so a new one takes a detach.
    tags, old_tags = per_port(subject.properties, "tag"), per_port(subject.before, "tag")
    leaving += [port for port in attached if port in wanted and tags.get(port) != old_tags.get(port)]
    staying = [port for port in attached if port in wanted and port not in leaving]
    # Nova only appends. A port that someone took off is put back without disturbing those behind it.
    if leaving or wanted != subject.before["ports"] or subject.record.attempted[:-1] or subject.restoring:
        remaining = iter(staying)
        in_order = next((index for index, port in enumerate(wanted) if port not in remaining), len(wanted))
        leaving += [port for port in staying if port not in wanted[:in_order]]
    machine.detach_ports(leaving)
    missing = [port for port in wanted if port in leaving or port not in attached]
    for port in guests:
        body = subject.world.fetch(PORTS, port)
        if body is not None and not body["device_id"] and not subject.strict:
            missing.append(port)
    subject.data["order"] = [port for port in attached if port not in leaving] + missing
    if missing:
        subject.save()
    for port in missing:
        machine.attach_port(port, tags.get(port))


def take_volumes(subject: Subject, machine: Machine, volumes: list[Body]) -> None:
    """Attaches those that are free, and gives each its `delete_on_termination`."""
    world = subject.world
    for volume in volumes:
        held = volumes_of(machine.read())
        if volume["id"] not in held:
            body = world.fetch(world.volumes, volume["id"])
            if body is None or (body["attachments"] and not body.get("multiattach")):
                continue
            machine.attach_volume(volume["id"], volume["device"])
        machine.await_volume(volume["id"])
        if volume["flag"] != held.get(volume["id"], False):
            machine.set_delete_flag(volume["id"], volume["flag"])


def movable_volumes(subject: Subject) -> list[str]:
    """All but the root disk and those that Nova made for this server."""
    fixed = {boot_volume(subject.before), *made_volumes(subject)}
    return [volume for volume in volumes_of(subject.body) if volume not in fixed]


def made_volumes(subject: Subject, others: Container[str] = ()) -> list[str]:
    """Those that Nova made for the server. Until they are noted: its first ones, as many as it asked for."""
    if "made_volumes" in subject.data:
        return list(subject.data["made_volumes"])
    asked = sum(device["source_type"] in ("image", "snapshot") for device in devices(subject.before))
    given = given_volumes(subject.before)
    return [id for id in volumes_of(subject.body) if id not in given and id not in others][:asked]


def volumes_that_go(subject: Subject) -> list[str]:
    """Those that Nova is to delete with the server."""
    world, made, committed = subject.world, made_volumes(subject), subject.record.committed

    def goes(volume: str, flag: bool) -> bool:
        if volume in made:
            return flag or (not committed and Machine(world, subject.id).can_set_delete_flag)
        # Only the end of the stack honours the flag, and only where the template gave it to a volume from outside.
        asked = given_volumes(subject.before).get(volume, {}).get("delete_on_termination", False)
        return flag and asked and committed and world.outlook.ending and not world.record_with_id("volume", volume)

    return [volume for volume, flag in volumes_of(subject.body).items() if goes(volume, flag)]


def spare_devices(subject: Subject, machine: Machine) -> None:
    """Ahead of a delete: keeps Nova from taking along what is to outlive the server."""
    world, going = subject.world, volumes_that_go(subject)
    # A server that has not finished its first boot gets its own volumes only after the plan has looked.
    unseen = [] if subject.record.committed else made_volumes(subject)
    for volume, flag in volumes_of(subject.body).items():
        permitted = volume in unseen or subject.cloud.gate.allows("delete", *world.volumes.location(volume))
        if (wanted := volume in going and permitted) != flag:
            # The clean-up may have detached the volume since the server was read.
            with suppress(NotFound):
                machine.set_delete_flag(volume, wanted)
    # Nova deletes a port that it made, unless the port no longer points at the server.
    for port in subject.data.get("nova_ports", []):
        body = world.fetch(PORTS, port)
        if body is not None and body["device_id"] == subject.id:
            subject.cloud.network.put(PORTS.url(port), {"port": {"device_id": ""}})
