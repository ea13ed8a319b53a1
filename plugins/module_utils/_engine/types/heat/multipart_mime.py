"""Several configs as one MIME message."""

from __future__ import annotations

import email
import hashlib
import os
from collections.abc import Iterable, Iterator
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from typing import Any

from ...model.context import Context
from ...model.importer import Origin
from ...model.markers import UUID
from ...model.resource import Resource
from ...model.schema import Invalid, Prop, Properties
from ...values import UNKNOWN, conceal, has_secret, is_known, reveal
from .config import CONFIG_GROUP, Config


class MultipartMime(Config):
    name = "OS::Heat::MultipartMime"
    properties = {
        "group": CONFIG_GROUP,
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

    def prepare(self, properties: Properties, context: Context) -> Properties:
        parts = reveal(properties["parts"])
        for part in parts if isinstance(parts, list) else ():
            if not isinstance(part, dict):
                continue
            if any(isinstance(part[key], str) and not part[key].isprintable() for key in ("filename", "subtype")):
                raise Invalid("a part's filename and subtype must be one line of printable text", "parts")
            config = part["config"]
            is_id = isinstance(config, str) and UUID.fullmatch(config)
            if is_id and not context.offline and context.index.find(self.kind, config) is None:
                raise Invalid("a part is the id of a software config that is not in this stack", "parts")
        return properties

    def sources(self, resource: Resource) -> Any:
        declared = resource.declared.get("parts") or []
        if not is_known(declared):
            return UNKNOWN
        parts = []
        for part in reveal(declared):
            record = resource.index.find(self.kind, part["config"])
            parts.append(part | {"config": record.data.get("config", part["config"])} if record else part)
        return conceal(parts) if has_secret(declared) else parts

    def render(self, sources: Any) -> Any:
        messages = [message for part in sources for message in _messages(part)]
        # The usual random boundary would make the same parts a different text in each plan.
        boundary = hashlib.sha256("".join(each.as_string() for each in messages).encode()).hexdigest()[:32]
        return MIMEMultipart(boundary=f"==============={boundary}==", _subparts=messages).as_string()

    def witnesses(self, resource: Resource, origin: Origin) -> Iterable[tuple[str, Any, Any]]:
        """Heat's text has a random boundary."""
        return ()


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
