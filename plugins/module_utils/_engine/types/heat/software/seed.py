"""Puts the seed, which tells a guest's agent where its document is, into the user's data."""

from __future__ import annotations

import email
import email.encoders
import hashlib
import json
from collections.abc import Iterable
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.nonmultipart import MIMENonMultipart
from typing import Any
from urllib.parse import quote

_PATHS = ("/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data")
# Not `write_files`, which a cloud-config of the user's own would displace.
_BOOTHOOK = """#!/bin/sh
for path in {paths}; do
  mkdir -p "$(dirname $path)"
  (umask 077; cat >$path) <<'SEED'
{seed}
SEED
done
if command -v cfn-create-aws-symlinks >/dev/null; then cfn-create-aws-symlinks; fi
exit 0
"""


def with_seed(
    user_data: str, seed: dict[str, Any], more: Iterable[tuple[str, str]] = (), subtype: str = "plain"
) -> str:
    """`more` are further parts, each with its subtype; `subtype` is that of user data that is not MIME.

    Raises ValueError for an Ignition config that has no place for files.
    """
    text = json.dumps(seed)
    if config := _ignition(user_data):
        return _in_ignition(config, text)
    boothook = _part(_BOOTHOOK.format(paths=" ".join(_PATHS), seed=text), "cloud-boothook")
    boothook.add_header("Content-Disposition", "attachment", filename="hearth-seed")
    boundary = hashlib.sha256(_raw(user_data + text)).hexdigest()[:32]
    parts = [boothook, *(_part(*each) for each in more), *_parts_of(user_data, subtype)]
    return MIMEMultipart(boundary=boundary, _subparts=parts).as_string()


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _part(text: str, subtype: str) -> Message:
    part = MIMENonMultipart("text", subtype, charset="utf-8")
    part.set_payload(_raw(text))
    # The generator would change the ends of lines.
    if not text.isascii() or "\r" in text:
        email.encoders.encode_base64(part)
    return part


def _parts_of(user_data: str, subtype: str) -> list[Message]:
    """cloud-init tells the type of a plain part from its first line."""
    message = email.message_from_bytes(_raw(user_data))
    if not (message.is_multipart() or "MIME-Version" in message):
        return [_part(user_data, subtype)] if user_data else []
    parts = [part for part in message.walk() if not part.is_multipart()]
    for part in parts:
        if str(part.get("Content-Transfer-Encoding")).lower() not in ("base64", "quoted-printable"):
            body = part.get_payload(decode=True)
            if isinstance(body, bytes) and not body.isascii():
                del part["Content-Transfer-Encoding"]
                email.encoders.encode_base64(part)
    return parts


def _ignition(user_data: str) -> dict[str, Any] | None:
    try:
        config = json.loads(user_data)
    except (ValueError, RecursionError):
        return None
    section = config.get("ignition") if isinstance(config, dict) else None
    return config if isinstance(section, dict) and section.get("version") else None


def _in_ignition(config: dict[str, Any], seed: str) -> str:
    storage = config.setdefault("storage", {})
    if not isinstance(storage, dict) or not isinstance(files := storage.setdefault("files", []), list):
        raise ValueError("the `storage` of its Ignition config must be a map, with a list as `files`")
    file = {"mode": 0o640, "user": {"name": "root"}, "group": {"name": "root"}}
    file["contents"] = {"source": f"data:,{quote(seed)}"}
    if str(config["ignition"]["version"]).startswith("2."):
        file["filesystem"] = "root"
    files += [{"path": path, **file} for path in _PATHS]
    return json.dumps(config)
