"""How long the engine waits, in seconds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Pace:
    first_poll: float = 0.25
    slowest_poll: float = 5
    first_retry: float = 0.5
    slowest_retry: float = 15
    outage: float = 120
    """How long one call is retried while its service limits the rate, answers 5xx, or does not answer."""
    lost_reply: float = 10
    """How long a create whose outcome is unknown is looked for before it is sent again."""
    lease: float = 60
    """How long a lock outlives its holder's last renewal. The holder stops writing after half of it."""
