"""What cloud-init has printed to a server's console. Other programs write there too, so none of it is trusted text."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass

from ..errors import HearthError
from .call_errors import CloudError, Conflict, NotFound
from .client import Cloud

_COLOURS = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
# What the journal, the logger and a login prompt put before a line of cloud-init's. With any other beginning, the line
# is another program's, which may be quoting a stranger.
_PREFIX = re.compile(r"([\w.-]{1,64} login: )?(\[ *[0-9.]{1,20}\] )?(cloud-init(\[[0-9]{1,10}\])?: |ec2: )?")
_BEGIN, _END = "-----BEGIN SSH HOST KEY KEYS-----", "-----END SSH HOST KEY KEYS-----"
_KEY = re.compile(r"(ssh-ed25519|ecdsa-sha2-nistp(?:256|384|521)|ssh-rsa) ([A-Za-z0-9+/]{60,2800}={0,2})(?= |$)")
_STAGE = re.compile(r"Cloud-init v\. \S{1,80} (running|finished)")
_LINES_IN_MARK = 20


@dataclass(frozen=True)
class PrintedKeys:
    keys: list[str]
    """Each is `TYPE BASE64`. There is one of a type."""
    mark: str
    """Tells this printing from another one of the same keys, by the lines before it, which hold the time."""


def read_console(cloud: Cloud, server: str) -> list[str]:
    action: dict[str, object] = {"os-getConsoleOutput": {}}
    try:
        text = str(cloud.compute.post(f"/servers/{server}/action", action, repeatable=True)["output"] or "")
    except (Conflict, NotFound):  # it has no host, or no console, yet
        return []
    except CloudError as error:
        if error.status not in (403, 501):
            raise
        raise HearthError(
            f"host_keys: console reads console logs, and this cloud shows none: {error} Use host_keys: by_server."
        ) from error
    return lines_of(text)


def lines_of(text: str) -> list[str]:
    """Only a line feed ends a line: a logger that escapes it may let a carriage return through."""
    lines = (_COLOURS.sub("", line).strip("\r\0 ") for line in text.split("\n"))
    return [_PREFIX.sub("", line, count=1) for line in lines]


def printed_keys(lines: list[str]) -> list[PrintedKeys]:
    """Each whole list of host keys, oldest first."""
    found = []
    keys: dict[str, str] | None = None
    for number, line in enumerate(lines):
        if line == _BEGIN:
            keys = {}
        elif line == _END:
            if keys:
                before = "\n".join(lines[max(number - _LINES_IN_MARK, 0) : number]).encode(errors="replace")
                found.append(PrintedKeys(list(keys.values()), hashlib.sha256(before).hexdigest()[:16]))
            keys = None
        elif keys is not None and (key := _KEY.match(line)) and _is_key(key[0]):
            keys.setdefault(key[1], key[0])
    return found


def last_stage(lines: list[str]) -> str | None:
    """What cloud-init last said of itself: `running` or `finished`."""
    return next((stage[1] for line in reversed(lines) if (stage := _STAGE.match(line))), None)


def _is_key(text: str) -> bool:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    try:
        load_ssh_public_key(text.encode())
    except (ValueError, NotImplementedError, UnsupportedAlgorithm):
        return False
    return True
