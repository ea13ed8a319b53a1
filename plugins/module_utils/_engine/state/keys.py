"""Encryption at rest: AES-256-GCM under a key that scrypt derives from the passphrase."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..errors import HearthError
from .store_errors import WrongPassphrase

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SCRYPT_COST = 2**15
"""Part of the format: read from a header, it would let a stored object exhaust memory."""


class Keys:
    """All of a stack's objects share one salt, so a run derives its key once."""

    def __init__(self, passphrase: str | None, previous: str | None) -> None:
        self._passphrase = passphrase or None
        self._previous = previous or None
        self._salt: str | None = None
        self._ciphers: dict[tuple[str, str], AESGCM] = {}

    @property
    def salt(self) -> str | None:
        """Of the key that new objects get; None when they are plain."""
        if self._passphrase and not self._salt:
            self._salt = os.urandom(16).hex()
        return self._salt

    def encrypt(self, nonce: bytes, data: bytes, context: bytes) -> bytes:
        if not (self._passphrase and self.salt):
            return data
        return self._cipher(self._passphrase, self.salt).encrypt(nonce, data, context)

    def decrypt(self, salt: str, nonce: bytes, data: bytes, context: bytes) -> bytes:
        for passphrase in filter(None, (self._passphrase, self._previous)):
            cipher = self._cipher(passphrase, salt)
            from cryptography.exceptions import InvalidTag

            try:
                plain = cipher.decrypt(nonce, data, context)
            except InvalidTag:
                continue
            if passphrase == self._passphrase:
                self._salt = self._salt or salt
            return plain
        if self._previous:
            raise WrongPassphrase("is encrypted, and neither state_passphrase nor previous_state_passphrase opens it")
        if self._passphrase:
            raise WrongPassphrase("is encrypted, and the state_passphrase is wrong")
        raise WrongPassphrase("is encrypted, and no state_passphrase was given")

    def _cipher(self, passphrase: str, salt: str) -> AESGCM:
        try:
            from cryptography.hazmat.primitives.ciphers.aead import AESGCM
            from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
        except ImportError:
            raise HearthError("state_passphrase needs the Python package 'cryptography': install it.") from None
        if (passphrase, salt) not in self._ciphers:
            scrypt = Scrypt(salt=salt.encode(), length=32, n=SCRYPT_COST, r=8, p=1)
            self._ciphers[passphrase, salt] = AESGCM(scrypt.derive(passphrase.encode(errors="surrogatepass")))
        return self._ciphers[passphrase, salt]
