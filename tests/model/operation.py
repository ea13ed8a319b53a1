"""One task, with a call for each pause that it passes: what was asked, and what came of it."""

from dataclasses import dataclass, field
from functools import cached_property

from tests.model.design import Design
from tests.model.mishaps import Mishap, Wire
from tests.model.rolls import Roll
from tests.model.view import Thing, View, missing
from tests.support.stacks import Result


@dataclass
class Task:
    label: str
    """What the tally calls it."""
    module: str
    options: dict = field(default_factory=dict)
    design: Design | None = None
    aim: str | None = None
    """The address that a scale or a replacement is about."""
    idempotent: bool = True
    approved: bool = False
    """Whether the run is given the digest of its preview."""
    mishaps: list[Mishap] = field(default_factory=list)
    """Those that belong to this task, beside any that are drawn."""


@dataclass
class Operation:
    task: Task
    repeats: "Operation | None"
    """The operation just before, if this is the same task again."""
    preview: Result
    preview_wire: Wire
    result: Result
    wire: Wire
    roll: Roll
    before: View
    after: View
    info_before: dict
    info_after: dict
    """What `stack_info` says; empty if there is no stack."""
    imaged: set[str]
    """The servers of which an image exists."""
    copies: set[str]
    """The ids of the images and Cinder snapshots that the stack's snapshots have left in the cloud."""
    configs_run: list[tuple[str, str, str]] = field(default_factory=list)
    """The server, the action and the deployment's name."""
    documents: list[str] = field(default_factory=list)
    """The containers of agents, afterwards."""

    @property
    def ending(self) -> str:
        if self.wire.dead:
            return "killed"
        if self.result.ok:
            return "ok"
        return "failed" if "changes" in self.result.returned else "refused"

    @property
    def shown(self) -> list[dict]:
        return self.preview.returned.get("changes", [])

    @property
    def committed(self) -> bool:
        return self.info_after.get("revision", 0) > self.info_before.get("revision", 0)

    @property
    def made_snapshot(self) -> bool:
        return len(self.info_after.get("snapshots", ())) > len(self.info_before.get("snapshots", ()))

    @property
    def is_done(self) -> bool:
        return self.ending == "ok" and not self.info_after.get("awaits_finalize") and not self.info_after.get("paused")

    @property
    def may_have_rolled_back(self) -> bool:
        undoes = self.task.options.get("rollback", True) and self.task.label != "absent"
        return undoes and self.ending in ("failed", "killed") and not self.committed

    @property
    def is_stuck(self) -> bool:
        """It committed, and could not finish its clean-up."""
        retired = any(each["retired"] for each in self.info_after.get("resources", ()))
        return self.ending == "failed" and self.committed and retired

    @cached_property
    def gone(self) -> list[Thing]:
        return missing(self.before, self.after)

    @cached_property
    def doomed(self) -> list[Thing]:
        """Gone, or saved only by Neutron, which refuses to delete a port that is plugged in."""
        return [each for each in self.before.values() if each in self.gone or each.id in self.wire.deletes]

    @cached_property
    def made(self) -> list[Thing]:
        return missing(self.after, self.before)

    @cached_property
    def destroyed(self) -> list[Thing]:
        """Deleted, or given a new disk."""
        kept = [each for key, each in self.before.items() if key in self.after]
        return self.gone + [each for each in kept if self.after[each.key].rebuilds > each.rebuilds]
