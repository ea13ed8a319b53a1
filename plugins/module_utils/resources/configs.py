"""The types that put together a server's user data. Each keeps its final text in `data["config"]`."""

from __future__ import annotations

import email
import hashlib
import json
import os
from collections.abc import Iterator
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from typing import Any

from ..template.loader import dump_yaml
from ..values import UNKNOWN, conceal, has_secret, is_known, reveal
from .markers import UUID
from .schema import Invalid, Prop, Properties
from .subject import Subject
from .values import StateOnly
from .world import World

_GROUP = Prop(default="Heat::Ungrouped")
_PORT = {
    "name": Prop(required=True),
    "description": Prop(),
    "type": Prop(default="String", choices=("String", "Number", "CommaDelimitedList", "Json", "Boolean")),
}
_INPUT = Prop("map", fields=_PORT | {"default": Prop("any"), "replace_on_change": Prop("boolean", default=False)})
_OUTPUT = Prop("map", fields=_PORT | {"error_output": Prop("boolean", default=False)})


class Config(StateOnly):
    """Any change makes a new one with a new id, as in Heat: that is how a server that names it learns of it."""

    kind = "config"
    attributes = ("config",)

    def sources(self, subject: Subject) -> Any:
        """What the text is made from, with its secrets wrapped."""
        return subject.declared.get("config")

    def render(self, sources: Any) -> Any:
        return sources

    def text(self, subject: Subject) -> Any:
        sources = self.sources(subject)
        if not is_known(sources):
            return UNKNOWN
        text = self.render(reveal(sources))
        return conceal(text) if has_secret(sources) else text

    def reserve(self, subject: Subject) -> None:
        subject.data["config"] = self.text(subject)

    def predict(self, subject: Subject, name: str | None) -> Any:
        return self.text(subject) if name == "config" else UNKNOWN

    def attribute(self, subject: Subject, name: str) -> Any:
        if name == "show":
            return {**subject.declared, "id": subject.id, "config": self.attribute(subject, "config")}
        return subject.data["config"] if "config" in subject.data else self.text(subject)


class SoftwareConfig(Config):
    name = "OS::Heat::SoftwareConfig"
    properties = {
        "config": Prop(),
        "group": _GROUP,
        "options": Prop("map"),
        "inputs": Prop("list", item=_INPUT),
        "outputs": Prop("list", item=_OUTPUT),
    }


class StructuredConfig(Config):
    name = "OS::Heat::StructuredConfig"
    properties = SoftwareConfig.properties | {"config": Prop("map")}

    def render(self, sources: Any) -> Any:
        return json.dumps(sources, sort_keys=True)

    def predict(self, subject: Subject, name: str | None) -> Any:
        return self.sources(subject) if name == "config" else UNKNOWN

    def attribute(self, subject: Subject, name: str) -> Any:
        return self.sources(subject) if name == "config" else super().attribute(subject, name)


class CloudConfig(Config):
    name = "OS::Heat::CloudConfig"
    properties = {"cloud_config": Prop("map")}

    def sources(self, subject: Subject) -> Any:
        return subject.declared.get("cloud_config")

    def render(self, sources: Any) -> Any:
        # Whether a lone null gets a document end marker depends on the build of PyYAML.
        return "#cloud-config\n" + ("null\n" if sources is None else dump_yaml(sources))


class MultipartMime(Config):
    name = "OS::Heat::MultipartMime"
    properties = {
        "group": _GROUP,
        "parts": Prop(
            "list",
            default=[],
            item=Prop(
                "map",
                fields={
                    "config": Prop(required=True),
                    "filename": Prop(),
                    "type": Prop(default="text", choices=("text", "multipart")),
                    "subtype": Prop(),
                },
            ),
        ),
    }

    def prepare(self, properties: Properties, world: World) -> Properties:
        parts = reveal(properties["parts"])
        for part in parts if isinstance(parts, list) else ():
            if not isinstance(part, dict):
                continue
            if any(isinstance(part[key], str) and not part[key].isprintable() for key in ("filename", "subtype")):
                raise Invalid("a part's filename and subtype must be one line of printable text", "parts")
            config = part["config"]
            is_id = isinstance(config, str) and UUID.fullmatch(config)
            if is_id and not world.offline and world.record_with_id(self.kind, config) is None:
                raise Invalid("a part is the id of a software config that is not in this stack", "parts")
        return properties

    def sources(self, subject: Subject) -> Any:
        declared = subject.declared.get("parts") or []
        if not is_known(declared):
            return UNKNOWN
        parts = []
        for part in reveal(declared):
            record = subject.world.record_with_id(self.kind, part["config"])
            parts.append(part | {"config": record.data.get("config", part["config"])} if record else part)
        return conceal(parts) if has_secret(declared) else parts

    def render(self, sources: Any) -> Any:
        messages = [message for part in sources for message in _messages(part)]
        # The usual random boundary would make the same parts a different text in each plan.
        boundary = hashlib.sha256("".join(each.as_string() for each in messages).encode()).hexdigest()[:32]
        return MIMEMultipart(boundary=f"==============={boundary}==", _subparts=messages).as_string()


def _messages(part: dict[str, Any]) -> Iterator[Message]:
    text = part["config"] or ""
    if part.get("type") != "multipart":
        yield _message(text, part.get("subtype"), part.get("filename"))
        return
    whole = email.message_from_bytes(text.encode())
    for inner in whole.walk() if whole.is_multipart() else ():
        if isinstance(body := inner.get_payload(decode=True), bytes):
            yield _message(body.decode(errors="replace"), inner.get_content_subtype(), inner.get_filename())


def _message(text: str, subtype: str | None, filename: str | None) -> Message:
    """Heat takes a missing subtype from the file's name, without its extension."""
    subtype = subtype or os.path.splitext(filename or "")[0] or "plain"
    message = MIMEText(text, subtype, "us-ascii" if text.isascii() else "utf-8")
    if filename:
        message.add_header("Content-Disposition", "attachment", filename=filename)
    return message


TYPES = (SoftwareConfig(), StructuredConfig(), CloudConfig(), MultipartMime())
