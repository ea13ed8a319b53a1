"""Wait condition handles: the places that guests signal to."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable
from typing import Any

from ..cloud.gate import Location, location
from ..errors import HearthError
from ..state.model import Record
from ..values import Secret, reveal
from . import wait_console
from .base import ResourceType
from .collections import Body
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .wait_keys import held_key, held_keys
from .wait_senders import PREFIX
from .wait_signals import CFN, HEAT
from .wait_swift import Mailbox
from .wait_urls import Signer, features_of, is_refused, is_signed_with, working_signers
from .world import World

_NO_HEAT = "it needs Heat's API; use curl_cli, or PUT to the alarm_url in the attribute signal"
_USE_CONSOLE = "Use OS::Heat::WaitConditionHandle and its curl_cli, which then signals by the console"
_NO_URL = f"a handle of this kind is a Swift temporary URL, which this cloud does not offer this user. {_USE_CONSOLE}"
_NONE_WORKS = "the object store accepts no temporary URL that this user can sign"


def mailbox_of(world: World, handle: Record) -> Mailbox:
    return Mailbox(world.cloud, str(handle.id), handle.data.get("versioned", True))


def open_mailbox(world: World, handle: Record) -> None:
    mailbox_of(world, handle).open(reveal(handle.data["key"]))


def why_deaf(world: World, handle: Record) -> str | None:
    """Why no signal can reach the handle, if that is certain. Writes nothing."""
    if handle.data.get("channel") != "swift" or not (features := features_of(world)):
        return None
    cloud, url, key = world.cloud, reveal(handle.data["url"]), mailbox_of(world, handle).key()
    if key is None:
        refused = features.account_keys_only and not handle.data.get("account_key")
    else:
        if handle.data.get("account_key"):
            has_key = is_signed_with(held_keys(cloud), cloud.object_store, str(handle.id), url)
        else:
            has_key = not features.account_keys_only and key == reveal(handle.data["key"])
        refused = not has_key and features.allows_head and is_refused(cloud, url)
    if not refused:
        return None
    return "the object store refuses its temporary URL, whose key has changed or is of a kind that it does not check"


def _keep_urls(subject: Subject, container: str, signer: Signer, prefix_signer: Signer | None) -> None:
    swift = subject.cloud.object_store
    url = signer.url(swift, container)
    target = prefix_signer.own_object(swift, container, subject.data.get("versioned", True)) if prefix_signer else None
    # Without any data curl sends no length, and Swift refuses the signal.
    curl = f"curl -i -X PUT -H 'Content-Type: application/json' --data-binary '' {target or repr(url)}"
    subject.data.update(channel="swift", url=Secret(url), curl_cli=Secret(curl))
    if signer.key != reveal(subject.data["key"]):
        subject.data["account_key"] = True


class Handle(ResourceType):
    """Its id names its container. `data` has its `channel`: swift, console or none.

    A container that someone deleted is not reported as gone, since a new handle would replace every server that
    knows the old one. The wait condition makes it again, under the same key.
    """

    kind = "handle"
    # Swift is optional: without it, signals come through Nova.
    service = "compute"
    telltale = False
    heirlooms = ("container", "channel", "key", "url", "curl_cli", "versioned", "account_key")
    dialect = CFN

    def needs_url(self, subject: Subject) -> bool:
        return True

    def vet(self, subject: Subject) -> None:
        if self.needs_url(subject) and not subject.world.offline and not features_of(subject.world):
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
        elif features := features_of(subject.world):
            # `settle` tries the URLs out. These are for an adopted handle, which is not created.
            key = secrets.token_hex(32)
            subject.data["key"] = Secret(key)
            if features.account_keys_only:
                subject.data["versioned"] = False
                key = held_key(subject.cloud) or key
            signer = Signer(key, features.digests[0], whole_path=features.account_keys_only)
            _keep_urls(subject, self._id(subject), signer, signer)
        else:
            self._use_console(subject)

    def _use_console(self, subject: Subject) -> None:
        subject.data.pop("url", None)
        subject.data.update(channel="console", curl_cli=wait_console.command(self._id(subject)))

    def create(self, subject: Subject) -> Body:
        if mailbox := self._mailbox(subject):
            subject.data["versioned"] = mailbox.open(reveal(subject.data["key"]))
        return {"id": self._id(subject)}

    def settle(self, subject: Subject) -> None:
        """No guest gets a URL whose signature has not been seen to work."""
        if subject.data.get("channel") != "swift":
            return
        if subject.data.get("resent"):
            self.create(subject)
        world, container = subject.world, self._id(subject)
        signer, prefix_signer = working_signers(world, container, reveal(subject.data["key"]))
        if signer and (prefix_signer or subject.data["versioned"] or self.needs_url(subject)):
            _keep_urls(subject, container, signer, prefix_signer)
        elif self.needs_url(subject):
            raise HearthError(f"{_NONE_WORKS}. {_USE_CONSOLE}")
        else:
            world.warn(f"{subject.record.address}: signals go by the console, since {_NONE_WORKS}.")
            self._use_console(subject)

    def ailment(self, subject: Subject) -> str | None:
        """Only for what a failed run left, which the next one then replaces. A wait condition checks the rest."""
        record = subject.record
        return None if record.committed or record.phase != "ready" else why_deaf(subject.world, record)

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
        """A handle that had to turn to the console has one too."""
        return Mailbox(subject.cloud, self._id(subject)) if "key" in subject.data else None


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
