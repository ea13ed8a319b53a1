"""What a caller asks of the engine, and what it gets back."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ..cloud.pace import Pace
from ..plan.goal import ImportSource
from ..template.bundle import Bundle

if TYPE_CHECKING:
    from ..preview.changes import Preview


@dataclass
class Access:
    """How to reach the cloud and the state."""

    connection: dict[str, Any] = field(default_factory=dict)
    """The connection options that were given, under their main names in `openstack.cloud`."""
    state_store: str | None = None
    state_passphrase: str | None = field(default=None, repr=False)
    previous_state_passphrase: str | None = field(default=None, repr=False)
    lock_timeout: float = 300
    concurrency: int | None = None
    pace: Pace = field(default_factory=Pace)


@dataclass
class Console:
    """The run's line to whoever started it. Its callables may be called from any thread."""

    progress: Callable[[str], None] = lambda line: None
    warn: Callable[[str], None] = lambda sentence: None
    cancelled: threading.Event = field(default_factory=threading.Event)


@dataclass
class Request:
    """The modules' options, under their own names. Each operation reads those that apply to it."""

    name: str = ""
    check_mode: bool = False
    coming: frozenset[str] = frozenset()
    """No option: see `Foresight`."""
    message: str = ""
    job: str = ""
    """The AWX job that runs the task, in words. It is no option: the action plugin fills it in."""

    bundle: Bundle | None = None
    """Holds the caller's parameters already. Without it, the two below are merged into the stored bundle."""
    parameters: dict[str, Any] = field(default_factory=dict)
    secret_parameters: dict[str, Any] = field(default_factory=dict, repr=False)

    protect: list[str] | None = None
    moved: dict[str, str] = field(default_factory=dict)
    replace: list[str] = field(default_factory=list)
    imports: dict[str, ImportSource] = field(default_factory=dict)
    """The option `import`."""
    reset_sizes: bool = False
    keep_parameters: bool = False
    alarm_receiver: str | None = None
    tags: list[str] | None = None
    lost_state: Literal["refuse", "delete", "abandon"] = "refuse"

    group: str | None = None
    count: int | None = None
    remove: list[str] = field(default_factory=list)
    policy: str | None = None
    alarms: bool = False

    server: str | None = None
    revision: int | Literal["previous"] | None = None
    cancel: bool = False
    snapshot: str = ""

    heat_stack: str | None = None
    release: bool = False

    rollback: bool = True
    serial: Any = None
    pause: list[str] = field(default_factory=list)
    resume: str | None = None
    deployments: Literal["agent", "ssh"] | None = None
    finalize: bool = True
    plan_digest: str | None = None
    replace_strategy: Literal["auto", "keep_old", "delete_old"] = "auto"
    max_unavailable: int | None = None
    drift: Literal["repair", "strict", "ignore"] = "repair"
    timeout: float = 3600


@dataclass
class Outcome:
    """A refusal before any write is a HearthError instead. All here is masked, but for declared outputs."""

    changed: bool = False
    failure: str | None = None
    """The whole message, when the run failed."""
    preview: Preview | None = None
    stack: dict[str, Any] | None = None
    outputs: dict[str, Any] = field(default_factory=dict)
    servers: list[dict[str, Any]] = field(default_factory=list)
    revision: int = 0
    awaits_finalize: bool = False
    not_undone: list[str] = field(default_factory=list)
    as_done: Callable[[], Preview] | None = None
    """After a run that wrote: the preview with the values that it learnt."""
    owed_deployments: int = 0
    paused: dict[str, Any] | None = None
    disturbed: list[dict[str, Any]] = field(default_factory=list)
    kept_secrets: dict[str, Any] = field(default_factory=dict, repr=False)
    """The `secret_parameters` that `keep_parameters` took over. Outputs must not show them either."""
