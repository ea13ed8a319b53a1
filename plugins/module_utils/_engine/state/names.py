"""Any name as one harmless path segment."""

from __future__ import annotations

import hashlib
import re

_LONGEST = 120
# Capitals are escaped too, since some file systems ignore case.
_UNSAFE = re.compile(rb"[^a-z0-9_-]")
_ESCAPE = re.compile(rb"=([0-9a-f]{2})")
_SEGMENT = re.compile(r"[a-z0-9_=~-]+")


def segment(name: str) -> str:
    """Different names give different segments, and none holds a dot or a slash."""
    raw = name.encode(errors="surrogatepass")
    escaped = _UNSAFE.sub(lambda found: b"=%02x" % found[0][0], raw).decode()
    if 0 < len(escaped) <= _LONGEST:
        return escaped
    return f"{escaped[:64]}~{hashlib.sha256(raw).hexdigest()[:32]}"


def is_segment(text: str) -> bool:
    return bool(_SEGMENT.fullmatch(text))


def name_of(text: str) -> str | None:
    """The name behind a segment, unless it had to be shortened."""
    raw = _ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), text.encode())
    name = raw.decode(errors="replace")
    return name if segment(name) == text else None
