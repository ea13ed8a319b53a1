"""One server's calls to Nova. Each returns when its result is observed, and does nothing that is done already."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ....cloud.call_errors import CloudError, Conflict, OutcomeUnknown
from ....cloud.endpoint import Body, Endpoint, Source
from ....cloud.kinds import PORTS
from ....cloud.lost_replies import Write
from ....errors import HearthError
from ....model.context import Context
from ....tasks import Waiting
from ....values import scrub
from ...cinder.volume import wait_until_resting
from ...cinder.volume_sharing import is_shared, when_volumes_are_idle
from ...neutron.port_binding import after_binding, before_binding, is_on_metal
from .action_log import ActionLog
from .polls import Booting, Changing, Leaving

_DELETE_FLAG_VERSION = "2.85"
_MAC = "OS-EXT-IPS-MAC:mac_addr"
_ATTACH_REFUSED = re.compile(r"Failed to attach network adapter|VirtualInterfacePlugException|PortBindingFailed")


def task_of(server: Body) -> str | None:
    return server.get("OS-EXT-STS:task_state")


def is_idle(server: Body | None) -> bool:
    return server is None or (server["status"] != "BUILD" and task_of(server) is None)


def is_soft_deleted(server: Body) -> bool:
    """With `reclaim_instance_interval`, Nova only switches a deleted server off. It keeps its ports and volumes."""
    return bool(server["status"] == "SOFT_DELETED" or task_of(server) == "soft-deleting")


def fault_of(server: Body) -> str:
    message = (server.get("fault") or {}).get("message")
    return f"the server is in status {server['status']}" + (f": {scrub(message)}" if message else "")


def _addresses(server: Body) -> list[Body]:
    return [entry for network in (server.get("addresses") or {}).values() for entry in network]


def macs_of(server: Body) -> list[str]:
    return list(dict.fromkeys(entry[_MAC] for entry in _addresses(server)))


def macs_for(server: Body, port: Body) -> set[str]:
    """Those under which Nova may list the port. For a while it keeps the one from before a node took the port."""
    held = {ip["ip_address"] for ip in port["fixed_ips"]} if is_on_metal(port) else set()
    return {port["mac_address"], *(entry[_MAC] for entry in _addresses(server) if entry["addr"] in held)}


def volumes_of(server: Body) -> dict[str, bool]:
    """`delete_on_termination`, by volume."""
    attached = server.get("os-extended-volumes:volumes_attached") or []
    return {volume["id"]: bool(volume.get("delete_on_termination")) for volume in attached}


class NovaServer:
    def __init__(self, context: Context, id: str) -> None:
        self.context, self.id = context, id
        self.api = context.cloud.compute
        self.url = context.servers.url(id)
        self.log = ActionLog(context, id)

    def _present(self, server: Body | None) -> Body:
        if server is None:
            raise HearthError(f"server {self.id} was deleted by someone else")
        return server

    def _poll(self, poll: Callable[[Endpoint], Source]) -> Source:
        return self.context.shared(poll, lambda: poll(self.context.servers))

    def read(self) -> Body:
        return self._present(self.context.cache.fetch(self.context.servers, self.id))

    def _until(self, done: Callable[[Body | None], bool], what: str, seconds: float = math.inf) -> Body:
        server = self.context.waiter.until(self._poll(Changing), self.id, done, what, seconds)
        return self._present(self.context.cache.note(self.context.servers, self.id, server))

    def idle(self, what: str = "to come to rest") -> Body:
        return self._until(is_idle, f"server {self.id} {what}")

    def booted(self) -> Waiting[Body]:
        """May be a sketch: see `polls`."""
        self.context.cache.forget(self.context.servers, self.id)
        return self._present(
            (yield from self.context.cache.watch(self._poll(Booting), self.id, is_idle, f"server {self.id} to boot"))
        )

    def patiently(self, call: Callable[[], Any], begun: Callable[[], bool] = lambda: False) -> None:
        """Makes a call that Nova refuses while the server is busy or locked.

        `begun` tells, after a lost reply, whether Nova took it.
        """
        waiter, explained = self.context.waiter, time.monotonic()
        write = Write(waiter, call, begun, waiter.pace.lost_reply / 3)
        failure: CloudError | None = None
        try:
            for _ in waiter.rounds(f"server {self.id} to be neither locked nor busy"):
                try:
                    write.carry_out()
                    return
                except Conflict as error:
                    failure, server = error, self.read()
                    if not is_idle(server) or server.get("locked"):
                        explained = time.monotonic()
                    # Not every task shows, and one may have ended between the refusal and this look.
                    if time.monotonic() - explained > 3 * waiter.pace.lost_reply:
                        raise
        except HearthError as error:
            if failure is not None and not isinstance(error, CloudError):
                error.args = (f"{error} ({failure})",)
            raise

    def act(self, action: Body, begun: Callable[[Body], bool], version: str | None = None) -> Body:
        self.patiently(lambda: self.api.post(f"{self.url}/action", action, version=version), lambda: begun(self.read()))
        return self.idle(f"to finish {next(iter(action))}")

    def stop(self, server: Body | None = None) -> Body:
        """Takes the server as it was read a moment ago, and returns it as it is afterwards."""
        server = server or self.read()
        if not is_idle(server):
            server = self.idle()
        if server["status"] == "VERIFY_RESIZE":
            server = self.confirm_resize()
        if server["status"] == "PAUSED":
            server = self.act({"unpause": None}, lambda now: now["status"] != "PAUSED" or not is_idle(now))
        if server["status"] == "SUSPENDED":
            server = self.act({"resume": None}, lambda now: now["status"] != "SUSPENDED" or not is_idle(now))
        return self._power("os-stop", "SHUTOFF") if server["status"] in ("ACTIVE", "ERROR") else server

    def start(self) -> None:
        if self.idle()["status"] == "SHUTOFF":
            self._power("os-start", "ACTIVE")

    def _power(self, action: str, status: str) -> Body:
        server = self.act({action: None}, lambda now: now["status"] == status or not is_idle(now))
        if server["status"] != status:
            raise HearthError(f"Nova did not carry out {action}: {fault_of(server)}")
        return server

    def resize(self, flavor: Body) -> None:
        def has_flavor(server: Body) -> bool:
            return bool(flavor["name"] == server["flavor"].get("original_name"))

        earlier = self.log.requests()
        server = self.act({"resize": {"flavorRef": flavor["id"]}}, lambda now: has_flavor(now) or not is_idle(now))
        if server["status"] == "VERIFY_RESIZE":
            server = self.confirm_resize()
        if server["status"] == "ERROR" or not has_flavor(server):
            raise HearthError(
                self.log.failure_since(earlier, "resize") or f"Nova did not resize it: {fault_of(server)}"
            )

    def confirm_resize(self) -> Body:
        def confirmed(server: Body | None) -> bool:
            return server is None or (server["status"] != "VERIFY_RESIZE" and is_idle(server))

        def confirm() -> None:
            try:
                self.api.post(f"{self.url}/action", {"confirmResize": None}, repeatable=True)
            except CloudError as error:
                # A confirmation that is under way, Nova's own or an earlier one, shows in no task state.
                if error.status != 400 and not (isinstance(error, Conflict) and confirmed(self.read())):
                    raise

        self.patiently(confirm)
        return self._until(confirmed, f"the resize of {self.id}")

    def rebuild(self, request: Body, version: str | None) -> None:
        def begun(server: Body) -> bool:
            return bool(self.log.requests() - earlier) if earlier else not is_idle(server)

        earlier = self.log.requests()
        server = self.act({"rebuild": request}, begun, version)
        if server["status"] == "ERROR":
            raise HearthError(f"the rebuild failed: {fault_of(server)}")

    def _holds_port(self, port: str) -> bool:
        body = self.context.cache.fetch(PORTS, port)
        return body is not None and bool(body["device_id"] == self.id)

    def attach_port(self, port: str, tag: str | None = None) -> None:
        request = {"interfaceAttachment": {"port_id": port} | ({"tag": tag} if tag else {})}

        def attach() -> None:
            try:
                self.api.post(f"{self.url}/os-interface", request)
            except OutcomeUnknown as error:
                # Nova's own 500 says that the host has refused, as a bare-metal node with no free NIC does.
                if error.status == 500 and _ATTACH_REFUSED.search(error.words):
                    raise HearthError(
                        f"Nova could not attach port {port}: {scrub(error.words).rstrip('.')}. "
                        f"A bare-metal node takes one port for each of its NICs"
                    ) from None
                raise

        if not self._holds_port(port):
            before_binding(self.context, port)
            self.patiently(attach, lambda: self._holds_port(port))
            self.context.cache.forget(PORTS, port)
        after_binding(self.context, port)

    def detach_ports(self, ids: list[str]) -> None:
        ports = (self.context.cache.fetch(PORTS, id) for id in ids)
        self.prepare_detach([port for port in ports if port is not None and port["device_id"] == self.id])()

    def prepare_detach(self, ports: list[Body]) -> Callable[[], None]:
        """Does the reads, and gives the rest as a call, which returns when Neutron and Nova both say it is done."""
        macs, names = {port["mac_address"] for port in ports}, f"port {', '.join(port['id'] for port in ports)}"
        cache, earlier = self.context.cache, self.log.requests() if ports else set()

        def is_free(port: Body | None) -> bool:
            return port is None or port["device_id"] != self.id

        def has_let_go(server: Body | None) -> bool:
            return server is None or macs.isdisjoint(macs_of(server))

        def is_done(what: str, seconds: float) -> bool:
            # Nova writes its own list last, so the ports are free as a rule when that shows it.
            return has_let_go(self._until(has_let_go, what, seconds)) and all(
                is_free(cache.fetch(PORTS, id)) or is_free(cache.until(PORTS, id, is_free, what, seconds))
                for id in (port["id"] for port in ports)
            )

        def detach() -> None:
            for port in ports:
                self.patiently(partial(self.api.delete, f"{self.url}/os-interface/{port['id']}"))
            if ports:
                self.log.await_detach(earlier, "detach_interface", names, is_done)

        return detach

    def attach_volume(self, volume: str, device: str | None = None) -> None:
        """Sends the call; `await_volume` waits for it."""
        request = {"volumeAttachment": {"volumeId": volume} | ({"device": device} if device else {})}
        self.patiently(
            lambda: when_volumes_are_idle(
                self.context, [volume], lambda: self.api.post(f"{self.url}/os-volume_attachments", request)
            ),
            lambda: volume in volumes_of(self.read()),
        )

    def _is_offloaded(self) -> bool:
        """With no host to attach them to, its volumes stay `reserved`."""
        return bool(self.read()["status"] == "SHELVED_OFFLOADED")

    def await_volume(self, volume: str) -> None:
        def attached(body: Body | None) -> bool:
            return body is not None and any(each["server_id"] == self.id for each in body["attachments"])

        if self._is_offloaded() and volume in volumes_of(self.read()):
            return
        for _ in self.context.waiter.rounds(f"volume {volume} to be attached"):
            if attached(wait_until_resting(self.context, volume)):
                return
            if volume not in volumes_of(self.read()):
                raise HearthError(
                    self.log.failure_since(set(), "attach_volume") or f"Nova did not attach volume {volume}"
                )

    def detach_volume(self, volume: str) -> None:
        def detaching() -> bool:
            body = self.context.cache.fetch(self.context.volumes, volume)
            return body is None or body["status"] != "in-use" or volume not in volumes_of(self.read())

        def detach() -> None:
            # A shared volume's status may tell of another server's attachment.
            shared = [volume] if is_shared(self.context, volume) and not self._is_offloaded() else []
            try:
                when_volumes_are_idle(
                    self.context, shared, lambda: self.api.delete(f"{self.url}/os-volume_attachments/{volume}")
                )
            except CloudError as error:
                if error.status != 400 or shared or not detaching():
                    raise

        def is_free(body: Body | None) -> bool:
            return body is None or all(each["server_id"] != self.id for each in body["attachments"])

        def has_let_go(server: Body | None) -> bool:
            return server is None or volume not in volumes_of(server)

        def is_done(what: str, seconds: float) -> bool:
            freed = is_free(self.context.cache.until(self.context.volumes, volume, is_free, what, seconds))
            return freed and (has_let_go(self.read()) or has_let_go(self._until(has_let_go, what, seconds)))

        if volume not in volumes_of(self.read()):
            return
        status = (self.context.cache.fetch(self.context.volumes, volume) or {}).get("status")
        if status in ("reserved", "attaching") and not self._is_offloaded():
            wait_until_resting(self.context, volume)
        earlier = self.log.requests()
        self.patiently(detach)
        self.log.await_detach(earlier, "detach_volume", f"volume {volume}", is_done)

    def set_delete_flag(self, volume: str, flag: bool) -> None:
        request = {"volumeAttachment": {"volumeId": volume, "delete_on_termination": flag}}
        path = f"{self.url}/os-volume_attachments/{volume}"
        self.patiently(lambda: self.api.put(path, request, version=_DELETE_FLAG_VERSION))

    def delete(self) -> None:
        def at_rest(server: Body | None) -> bool:
            return server is None or (server["status"] in ("ERROR", "SOFT_DELETED") and task_of(server) is None)

        def left_after(call: Callable[[], Any]) -> Body | None:
            self.patiently(call)
            return self.context.cache.until(self._poll(Leaving), self.id, at_rest, f"server {self.id} to go")

        for _ in self.context.waiter.rounds(f"server {self.id} to go", self.context.cloud.pace.lost_reply):
            left = left_after(lambda: self.api.delete(self.url))
            if left is not None and is_soft_deleted(left):
                left = left_after(self._force_delete)
            if left is None:
                self.context.cache.note(self.context.servers, self.id, None)
                return
        raise HearthError(f"Nova could not delete it: {fault_of(self.read())}")

    def _force_delete(self) -> None:
        try:
            self.api.post(f"{self.url}/action", {"forceDelete": None}, repeatable=True)
        except CloudError as error:
            if error.status == 403:
                raise HearthError(
                    f"Nova keeps a deleted server for a while, with its ports and volumes, and its policy forbids "
                    f"forceDelete. Run again once Nova has reclaimed it ({error})"
                ) from None
            if error.status != 404:
                raise
