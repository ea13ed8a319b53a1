"""The ways a call can fail, classified once."""

from __future__ import annotations

from collections.abc import Callable

from ..errors import HearthError


class CloudError(HearthError):
    """The text holds the service, the status and the cloud's own words."""

    def __init__(self, message: str | Callable[[], str], status: int = 0, kind: str = "", words: str = "") -> None:
        super().__init__()
        self._message = message
        self.status = status
        self.kind = kind
        """Neutron's error type, such as `IpAddressAlreadyAllocated`."""
        self.words = words
        """To tell errors apart by, never to show: they are not masked."""

    def __str__(self) -> str:
        return self._message if isinstance(self._message, str) else self._message()


class NotFound(CloudError):
    """404."""


class Conflict(CloudError):
    """409, unless it is about quota."""


class OverQuota(CloudError):
    """403 in Nova, 409 in Neutron, 413 in Cinder."""


class OutcomeUnknown(CloudError):
    """A write that is not safe to repeat got a 5xx or no reply: it may have been carried out."""


class Unavailable(CloudError):
    """The service stayed down or overloaded for longer than the engine retries."""


class NotAuthenticated(CloudError):
    """The credentials are wrong, or a token expired and cannot be renewed."""


class Unsupported(CloudError):
    """The cloud lacks a service, an extension or a microversion."""


def is_refusal(error: CloudError) -> bool:
    """Whether the service turned this user away."""
    return error.status in (401, 403)


class Interrupted(HearthError):
    """The run was cancelled, or lost its lock."""


class TimedOut(HearthError):
    """The run's deadline passed."""
