"""The format of one stored object: a line of JSON, then gzipped JSON, encrypted if there is a passphrase."""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import serial
from .keys import Keys
from .store_errors import DamagedState, NewerState

FORMAT = 3
# Formats 2 and 3 only add. But format 1's reader ignores a record's new notes, and would then replace an imported
# server. Format 2's reader drops the stored `alarm_receiver`, and would then point the policies' URLs elsewhere.
MIGRATIONS: dict[int, Callable[[str, Any], Any]] = dict.fromkeys((1, 2), lambda kind, content: content)
"""By format: takes an object's kind and content in that format, and returns the content in the next."""


@dataclass(frozen=True)
class Envelope:
    header: dict[str, Any]
    """`format`, `stack`, `kind`, `nonce`; `salt` if encrypted; `follows` in a journal; `summary` in a head."""
    body: bytes

    @classmethod
    def seal(cls, content: bytes, keys: Keys, **labels: str) -> Envelope:
        nonce = os.urandom(12)
        header = {"format": FORMAT, **labels, "nonce": nonce.hex()}
        if keys.salt:
            header["salt"] = keys.salt
        return cls(header, keys.encrypt(nonce, gzip.compress(content, compresslevel=6, mtime=0), _canonical(header)))

    @classmethod
    def parse(cls, stored: bytes) -> Envelope:
        line, _, body = stored.partition(b"\n")
        try:
            header = json.loads(line)
            # Before the checksum, which a later format may compute otherwise.
            if header["format"] > FORMAT:
                raise NewerState(f"has format {header['format']}, and this release reads formats up to {FORMAT}")
            checksum = header.pop("sha256")
        except (ValueError, TypeError, KeyError, RecursionError):
            raise DamagedState("is damaged: it does not start with a header") from None
        envelope = cls(header, body)
        if envelope.checksum != checksum:
            raise DamagedState("is damaged: its checksum does not match")
        return envelope

    @property
    def checksum(self) -> str:
        """The nonce makes it differ for every write, so it also names this very object."""
        return hashlib.sha256(_canonical(self.header) + self.body).hexdigest()

    def to_bytes(self) -> bytes:
        return json.dumps({**self.header, "sha256": self.checksum}).encode() + b"\n" + self.body

    def content(self, keys: Keys) -> Any:
        body = self.body
        if salt := self.header.get("salt"):
            body = keys.decrypt(salt, bytes.fromhex(self.header["nonce"]), body, _canonical(self.header))
        try:
            content = serial.loads(gzip.decompress(body))
        except (OSError, EOFError, zlib.error):
            raise DamagedState("is damaged: it cannot be unpacked") from None
        for version in range(self.header["format"], FORMAT):
            content = MIGRATIONS[version](self.header["kind"], content)
        return content


def _canonical(header: dict[str, Any]) -> bytes:
    return json.dumps(header, sort_keys=True).encode()
