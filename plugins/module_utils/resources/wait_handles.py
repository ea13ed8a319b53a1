"""Wait condition handles: the places that guests signal to."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from ..cloud.gate import Location, location
from ..state.model import Record
from ..values import Secret, reveal
from . import wait_console
from .base import ResourceType
from .collections import Body
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .wait_senders import PREFIX
from .wait_signals import CFN, HEAT
from .wait_swift import Mailbox, signing_digest
from .world import World

_NO_HEAT = "it needs Heat's API; use curl_cli, or PUT to the alarm_url in the attribute signal"
_NO_URL = (
    "a handle of this kind is a Swift temporary URL, which this cloud does not offer this user. "
    "Use OS::Heat::WaitConditionHandle and its curl_cli, which then signals by the console"
)
_DIGESTS: WeakKeyDictionary[World, str | None] = WeakKeyDictionary()


def _digest(world: World) -> str | None:
    with world.turn(signing_digest):
        if world not in _DIGESTS:
            _DIGESTS[world] = signing_digest(world.cloud)
        return _DIGESTS[world]


def open_mailbox(world: World, handle: Record) -> None:
    Mailbox(world.cloud, str(handle.id)).open(reveal(handle.data["key"]))


class Handle(ResourceType):
    """Its id names its container. `data` has its `channel`: swift, console or none.

    A container that someone deleted is not reported as gone, since a new handle would replace every server that
    knows the old one. The wait condition makes it again, under the same key.
    """

    kind = "handle"
    # Swift is optional: without it, signals come through Nova.
    service = "compute"
    telltale = False
    heirlooms = ("container", "channel", "key", "url", "curl_cli")
    dialect = CFN

    def needs_url(self, subject: Subject) -> bool:
        return True

    def vet(self, subject: Subject) -> None:
        if self.needs_url(subject) and not subject.world.offline and not _digest(subject.world):
            raise Invalid(_NO_URL)

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [location("object-store", subject.id)]

    def reserve(self, subject: Subject) -> None:
        if "channel" in subject.data:
            return
        # Random, so that what an abandoned stack of the same name left is neither counted nor deleted.
        subject.data["container"] = f"{PREFIX}{subject.world.label}-{secrets.token_hex(6)}"
        if subject.properties.get("signal_transport") == "NO_SIGNAL":
            subject.data["channel"] = "none"
        elif digest := _digest(subject.world):
            key = secrets.token_hex(32)
            url, arguments = Mailbox(subject.cloud, self._id(subject)).urls(key, digest)
            # Without any data curl sends no length, and Swift refuses the signal.
            curl = f"curl -i -X PUT -H 'Content-Type: application/json' --data-binary '' {arguments}"
            subject.data.update(channel="swift", key=Secret(key), url=Secret(url), curl_cli=Secret(curl))
        else:
            subject.data.update(channel="console", curl_cli=wait_console.command(self._id(subject)))

    def create(self, subject: Subject) -> Body:
        if mailbox := self._mailbox(subject):
            mailbox.open(reveal(subject.data["key"]))
        return {"id": self._id(subject)}

    def find(self, subject: Subject) -> list[Body]:
        mailbox = self._mailbox(subject)
        return [{"id": self._id(subject)}] if mailbox and mailbox.exists() else []

    def delete(self, subject: Subject) -> None:
        if mailbox := self._mailbox(subject):
            for _ in subject.world.rounds(f"the container {self._id(subject)} to empty"):
                if mailbox.remove():
                    return

    def reference(self, subject: Subject) -> Any:
        return subject.data.get("url", subject.id)

    def attribute(self, subject: Subject, name: str) -> Any:
        return None

    def _id(self, subject: Subject) -> str:
        return subject.record.id or str(subject.data["container"])

    def _mailbox(self, subject: Subject) -> Mailbox | None:
        return Mailbox(subject.cloud, self._id(subject)) if subject.data.get("channel") == "swift" else None


class HeatHandle(Handle):
    name = "OS::Heat::WaitConditionHandle"
    dialect = HEAT
    properties = {
        "signal_transport": Prop(
            default="TOKEN_SIGNAL",
            choices=("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL", "TOKEN_SIGNAL"),
        )
    }
    attributes = ("curl_cli", "signal")
    refused_attributes = {"token": _NO_HEAT, "endpoint": _NO_HEAT}

    def prepare(self, properties: Properties, world: World) -> Properties:
        if reveal(properties["signal_transport"]) in ("CFN_SIGNAL", "HEAT_SIGNAL", "ZAQAR_SIGNAL"):
            raise Invalid(
                "this signal_transport needs Heat or Zaqar. Use TOKEN_SIGNAL, TEMP_URL_SIGNAL or NO_SIGNAL",
                "signal_transport",
            )
        return properties

    def needs_url(self, subject: Subject) -> bool:
        return bool(subject.properties["signal_transport"] == "TEMP_URL_SIGNAL")

    def reference(self, subject: Subject) -> Any:
        return subject.id

    def attribute(self, subject: Subject, name: str) -> Any:
        if name == "signal":
            url = reveal(subject.data.get("url"))
            return Secret(json.dumps({"alarm_url": url})) if url else "{}"
        return subject.data.get("curl_cli") if name == "curl_cli" else None


class CfnHandle(Handle):
    name = "AWS::CloudFormation::WaitConditionHandle"


class UpdateHandle(Handle):
    name = "OS::Heat::UpdateWaitConditionHandle"

    def always_replaced(self, subject: Subject) -> str | None:
        return "a handle of this type is new in every update"


TYPES = (HeatHandle(), CfnHandle(), UpdateHandle())
