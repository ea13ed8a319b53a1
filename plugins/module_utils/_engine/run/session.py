"""A run's hold on one stack: the cloud, the store, the lock and the state."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..cloud.client import Cloud
from ..errors import HearthError
from ..model.context import Context
from ..model.foresight import Foresight
from ..model.type_registry import TypeRegistry
from ..plan.guards import Checks
from ..state.ledger import Ledger
from ..state.records import Record, Revision, Stack
from ..template.expansion import Expansion
from ..values import has_secret
from .messages import NOT_ROLLED_BACK
from .request import Access, Console, Request
from .setting_aside import pinned_by


@dataclass
class Session:
    access: Access
    request: Request
    console: Console
    cloud: Cloud
    ledger: Ledger
    stack: Stack
    exists: bool
    """The store holds the stack."""
    base: Revision | None
    """The last good revision."""
    types: TypeRegistry
    checks: Checks
    asked_to_stop: threading.Event | None = None
    """Set once another task has cancelled this run, in order to undo it."""
    givers: dict[str, Session] = field(default_factory=dict)
    """By name, the stacks that this one takes objects from. The run holds their locks too."""
    overtaken: bool = False
    """Another run changed the stack while this one waited for the lock. Only a scale by alarms looks."""

    @property
    def deployments(self) -> str:
        return self.request.deployments or self.stack.deployments

    def context(self, offline: bool = False) -> Context:
        context = Context(self.stack.name, None if offline else self.cloud, self.console.warn, self.types)
        context.foresight = Foresight(self.request.check_mode, self.request.coming)
        context.deployments = self.deployments
        context.stack_path = f"{self.stack.adopted.get('name', self.stack.name)}/{self.stack.id}"
        context.pinned = pinned_by(self.stack.snapshots)
        context.suspended = self.stack.suspension.keys if self.stack.suspension else ()
        return context

    def start_clock(self) -> None:
        self.cloud.deadline = time.monotonic() + self.request.timeout

    def not_rolled_back(self) -> str:
        """The end of the message of a failed run that stays as it is."""
        if self.asked_to_stop and self.asked_to_stop.is_set():
            return "It was cancelled by a stack_rollback with cancel: true, which now undoes it."
        return NOT_ROLLED_BACK

    def require_stack(self) -> None:
        if not self.exists:
            raise HearthError(f"There is no stack '{self.stack.name}' in {self.ledger.store.location}.")

    def warn_of_plain_secrets(self, expansion: Expansion | None, records: Iterable[Record]) -> None:
        given = expansion is not None and expansion.has_secrets
        held = given or any(has_secret([record.data, record.properties, record.attributes]) for record in records)
        if held and not self.access.state_passphrase:
            self.console.warn("The stack's state holds secrets, unencrypted. Give state_passphrase to encrypt it.")
