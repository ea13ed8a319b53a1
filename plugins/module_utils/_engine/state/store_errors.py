"""What can go wrong with stored state."""

from __future__ import annotations

from ..errors import HearthError


class StoreError(HearthError):
    """The store is full, read-only or unreachable."""


class NoLock(StoreError):
    """The cloud does not let this user make the lock."""


class LockTimeout(HearthError):
    """Another run held the stack for longer than `lock_timeout`."""


class UnreadableState(HearthError):
    """What is stored cannot be used. It was left untouched."""


class DamagedState(UnreadableState):
    """It is not what was written."""


class NewerState(UnreadableState):
    """A later release wrote it."""


class WrongPassphrase(UnreadableState):
    """It is encrypted, and no passphrase that was given opens it."""
