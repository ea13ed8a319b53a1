"""Wait condition handles: the places that guests signal to."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable
from typing import Any

from ...cloud.endpoint import Body
from ...cloud.gate import Location, location
from ...errors import HearthError
from ...model.context import Context
from ...model.facets import HasComparison, HasHealth
from ...model.importer import Importer, Origin
from ...model.resource import Resource
from ...model.resource_type import ResourceType
from ...model.schema import Invalid, Prop, Properties
from ...state.records import Record
from ...values import Secret, reveal
from .signals import by_console
from .signals.account_key import held_key, held_keys
from .signals.mailbox import Mailbox
from .signals.senders import CONTAINER_PREFIX
from .signals.tally import CFN, HEAT
from .signals.temporary_urls import Signer, features_of, is_refused, is_signed_with, working_signers

_NO_HEAT = "it needs Heat's API; use curl_cli, or PUT to the alarm_url in the attribute signal"
_USE_CONSOLE = "Use OS::Heat::WaitConditionHandle and its curl_cli, which then signals by the console"
_NO_URL = f"a handle of this kind is a Swift temporary URL, which this cloud does not offer this user. {_USE_CONSOLE}"
_NONE_WORKS = "the object store accepts no temporary URL that this user can sign"


def mailbox_of(context: Context, handle: Record) -> Mailbox:
    return Mailbox(context.cloud, str(handle.id), handle.data.get("versioned", True))


def open_mailbox(context: Context, handle: Record) -> None:
    mailbox_of(context, handle).open(reveal(handle.data["key"]))


def why_deaf(context: Context, handle: Record) -> str | None:
    """Why no signal can reach the handle, if that is certain. Writes nothing."""
    if handle.data.get("channel") != "swift" or not (features := features_of(context)):
        return None
    cloud, url, key = context.cloud, reveal(handle.data["url"]), mailbox_of(context, handle).key()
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


def _keep_urls(resource: Resource, container: str, signer: Signer, prefix_signer: Signer | None) -> None:
    swift = resource.cloud.object_store
    url = signer.url(swift, container)
    target = prefix_signer.own_object(swift, container, resource.data.get("versioned", True)) if prefix_signer else None
    # Without any data curl sends no length, and Swift refuses the signal.
    curl = f"curl -i -X PUT -H 'Content-Type: application/json' --data-binary '' {target or repr(url)}"
    resource.data.update({"channel": "swift", "url": Secret(url), "curl_cli": Secret(curl)})
    if signer.key != reveal(resource.data["key"]):
        resource.data["account_key"] = True


class Handle(ResourceType, HasHealth, Importer):
    """Its id names its container. `data` has its `channel`: swift, console or none.

    A container that someone deleted is not reported as gone, since a new handle would replace every server that
    knows the old one. The wait condition makes it again, under the same key.
    """

    kind = "handle"
    # Swift is optional: without it, signals come through Nova.
    service = "compute"
    kept_when_remade = ("container", "channel", "key", "url", "curl_cli", "versioned", "account_key")
    signal_format = CFN
    has_object = False

    def needs_url(self, resource: Resource) -> bool:
        return True

    def vet(self, resource: Resource) -> None:
        if self.needs_url(resource) and not resource.context.offline and not features_of(resource.context):
            raise Invalid(_NO_URL)

    def locations(self, resource: Resource) -> Iterable[Location]:
        return [location("object-store", resource.id)]

    def reserve(self, resource: Resource) -> None:
        if "channel" in resource.data:
            return
        # Random, so that what an abandoned stack of the same name left is neither counted nor deleted.
        resource.data["container"] = f"{CONTAINER_PREFIX}{resource.context.label}-{secrets.token_hex(6)}"
        if resource.properties.get("signal_transport") == "NO_SIGNAL":
            resource.data["channel"] = "none"
        elif features := features_of(resource.context):
            # `finish_create` tries the URLs out. These are for an adopted handle, which is not created.
            key = secrets.token_hex(32)
            resource.data["key"] = Secret(key)
            if features.account_keys_only:
                resource.data["versioned"] = False
                key = held_key(resource.cloud) or key
            signer = Signer(key, features.digests[0], whole_path=features.account_keys_only)
            _keep_urls(resource, self._id(resource), signer, signer)
        else:
            self._use_console(resource)

    def _use_console(self, resource: Resource) -> None:
        resource.data.pop("url", None)
        resource.data.update({"channel": "console", "curl_cli": by_console.command(self._id(resource))})

    def create(self, resource: Resource) -> Body:
        if mailbox := self._mailbox(resource):
            resource.data["versioned"] = mailbox.open(reveal(resource.data["key"]))
        return {"id": self._id(resource)}

    def finish_create(self, resource: Resource) -> None:
        """No guest gets a URL whose signature has not been seen to work."""
        if resource.data.get("channel") != "swift":
            return
        if resource.data.get("resent"):
            self.create(resource)
        context, container = resource.context, self._id(resource)
        signer, prefix_signer = working_signers(context, container, reveal(resource.data["key"]))
        if signer and (prefix_signer or resource.data["versioned"] or self.needs_url(resource)):
            _keep_urls(resource, container, signer, prefix_signer)
        elif self.needs_url(resource):
            raise HearthError(f"{_NONE_WORKS}. {_USE_CONSOLE}")
        else:
            context.warn(f"{resource.record.address}: signals go by the console, since {_NONE_WORKS}.")
            self._use_console(resource)

    def fault(self, resource: Resource) -> str | None:
        """Only for what a failed run left, which the next one then replaces. A wait condition checks the rest."""
        record = resource.record
        return None if record.committed or record.phase != "ready" else why_deaf(resource.context, record)

    def find(self, resource: Resource) -> list[Body]:
        mailbox = self._mailbox(resource)
        return [{"id": self._id(resource)}] if mailbox and mailbox.exists() else []

    def delete(self, resource: Resource) -> None:
        if mailbox := self._mailbox(resource):
            for _ in resource.waiter.rounds(f"the container {self._id(resource)} to empty"):
                if mailbox.remove():
                    return

    def reference(self, resource: Resource) -> Any:
        return resource.data.get("url", resource.id)

    def attribute(self, resource: Resource, name: str) -> Any:
        return None

    def _id(self, resource: Resource) -> str:
        return resource.record.id or str(resource.data["container"])

    def _mailbox(self, resource: Resource) -> Mailbox | None:
        """A handle that had to turn to the console has one too."""
        return Mailbox(resource.cloud, self._id(resource)) if "key" in resource.data else None

    def adopted_id(self, resource: Resource, origin: Origin) -> str:
        """Heat's handle ends with Heat's stack. The servers that come later signal to a new one."""
        self.vet(resource)
        self.reserve(resource)
        return resource.data["container"]

    def take_over(self, resource: Resource) -> None:
        self.create(resource)


class HeatHandle(Handle):
    name = "OS::Heat::WaitConditionHandle"
    signal_format = HEAT
    properties = {
        "signal_transport": Prop(
            default="TOKEN_SIGNAL",
            choices=("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL", "TOKEN_SIGNAL"),
        )
    }
    attributes = ("curl_cli", "signal")
    refused_attributes = {"token": _NO_HEAT, "endpoint": _NO_HEAT}

    def prepare(self, properties: Properties, context: Context) -> Properties:
        if reveal(properties["signal_transport"]) in ("CFN_SIGNAL", "HEAT_SIGNAL", "ZAQAR_SIGNAL"):
            raise Invalid(
                "this signal_transport needs Heat or Zaqar. Use TOKEN_SIGNAL, TEMP_URL_SIGNAL or NO_SIGNAL",
                "signal_transport",
            )
        return properties

    def needs_url(self, resource: Resource) -> bool:
        return bool(resource.properties["signal_transport"] == "TEMP_URL_SIGNAL")

    def reference(self, resource: Resource) -> Any:
        return resource.id

    def attribute(self, resource: Resource, name: str) -> Any:
        if name == "signal":
            url = reveal(resource.data.get("url"))
            return Secret(json.dumps({"alarm_url": url})) if url else "{}"
        return resource.data.get("curl_cli") if name == "curl_cli" else None


class CfnHandle(Handle):
    name = "AWS::CloudFormation::WaitConditionHandle"


class SwiftHandle(Handle):
    name = "OS::Heat::SwiftSignalHandle"
    signal_format = HEAT
    attributes = ("curl_cli", "endpoint", "token")

    def attribute(self, resource: Resource, name: str) -> Any:
        data = resource.data
        return {"curl_cli": data.get("curl_cli"), "endpoint": data.get("url"), "token": ""}.get(name)


class UpdateHandle(Handle, HasComparison):
    name = "OS::Heat::UpdateWaitConditionHandle"
    renewed_by_heat = True

    def always_replaced(self, resource: Resource) -> str | None:
        return "a handle of this type is new in every update"
