"""Wait conditions: they hold the run until guests have signalled their handle."""

from __future__ import annotations

import copy
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from ..cloud.errors import NotFound
from ..errors import HearthError
from ..state.model import Record
from . import wait_handles
from .collections import Body
from .schema import Invalid, Prop
from .subject import Subject
from .values import StateOnly
from .wait_console import Consoles
from .wait_senders import HANDLE_ID, senders
from .wait_signals import CFN, Signal, Tally, quoted, tally
from .world import World

_HANDLES = {handle.name: handle for handle in wait_handles.TYPES}
_HANDLE = Prop(required=True)
_TIMEOUT = Prop("number", "update", required=True, minimum=1, maximum=43200)
_COUNT = Prop("integer", "update", default=1, minimum=1)


@dataclass
class Moment:
    """How things stood. A wait starts from one: only later servers owe signals, and only later signals pay."""

    senders: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    said: dict[str, Any] = field(default_factory=dict)
    """The data of the successes, by id."""


def _handle(world: World, reference: str) -> Record | None:
    """From its id or its URL."""
    named = HANDLE_ID.search(reference)
    return world.record_with_id("handle", named[0] if named else reference)


def _deafness(world: World, handle: Record) -> str | None:
    reason = wait_handles.why_deaf(world, handle)
    return reason and (
        f"no signal can reach the handle {handle.address}: {reason}. Deploy with replace: [{handle.address}], "
        "which also replaces the servers that know it"
    )


class Vigil:
    """Listens for one wait condition. Its notes are two moments in the record's `data`.

    `start` is where the wait starts from. `latest` is there only while a wait is unfinished: when a server that
    came after `start` is replaced in its turn, what it signalled is void, and the wait starts from `latest`.
    """

    def __init__(self, subject: Subject, reference: str) -> None:
        handle = _handle(subject.world, reference)
        if handle is None or handle.id is None:
            raise HearthError("its handle is not a wait condition handle of this stack")
        self._subject, self._world, self._data = subject, subject.world, subject.data
        self._handle, self._id = handle, handle.id
        self._mailbox = wait_handles.mailbox_of(subject.world, handle)
        self._consoles = Consoles(subject.cloud, self._id, lambda: self._senders().values())

    def pause(self) -> None:
        """Before servers go: nothing that they have said so far stands for their successors."""
        now = asdict(self._now())
        if "latest" not in self._data:
            self._data["start"] = now
        self._data["latest"] = now

    def resume(self) -> None:
        """After a rollback: the old servers have signalled already, and what the undone ones said is void."""
        marks = [signal.mark for signal in self._read()]
        self._data["start"] = asdict(Moment(list(self._senders()), marks, self._start().said))

    def warn_of_losses(self, count: int) -> None:
        is_url = _HANDLES[self._handle.type].dialect is CFN
        if is_url and count > 1 and self._handle.data.get("versioned") is False:
            self._world.warn(
                f"{self._subject.record.address}: this object store keeps no versions, so signals that reach one URL "
                "within seconds of each other are lost. Give each server a handle, or use curl_cli."
            )

    def wait(self, count: int, timeout: float, most_owed: int) -> None:
        if self._handle.data.get("channel") == "none":
            self._data["start"] = asdict(Moment(said={str(number + 1): None for number in range(count)}))
            return
        current = set(self._senders())
        start = self._start()
        new = current - set(start.senders)
        if new and new == current and most_owed == count:
            start.said = {}
        owed = min(most_owed, count if new == current else len(new) * max(1, count // len(current))) if new else 0
        signals: list[Signal] = []
        heard = Tally(start.said)
        try:
            for number, _ in enumerate(self._world.rounds("its signals", timeout)):
                signals = self._read()
                heard = self._tally(start, signals)
                if heard.failures or (len(heard.data) >= count and len(heard.fresh) >= owed):
                    break
                if not number and (deafness := _deafness(self._world, self._handle)):
                    raise HearthError(deafness)
        finally:
            self._data["latest"] = asdict(Moment(sorted(current), [signal.mark for signal in signals], heard.data))
        if complaint := self._complaint(heard, count, owed, timeout):
            raise HearthError(complaint)
        if heard.ignored:
            self._world.warn(f"{self._subject.record.address}: a signal was ignored: {quoted(heard.ignored)}.")
        self._data["start"] = self._data.pop("latest")

    def _complaint(self, heard: Tally, count: int, owed: int, timeout: float) -> str:
        if heard.failures:
            return f"a guest signalled FAILURE: {quoted(heard.failures.values())}"
        if len(heard.data) < count:
            complaint = f"timed out after {timeout:g} s, with {len(heard.data)} of {count} signals received"
        elif len(heard.fresh) < owed:
            complaint = f"timed out after {timeout:g} s, with {len(heard.fresh)} of {owed} new signals received"
        else:
            return ""
        if heard.ignored:
            return f"{complaint}. {len(heard.ignored)} more had to be ignored: {quoted(heard.ignored)}"
        if self._handle.data.get("channel") == "console":
            return f"{complaint}. With no object store, they are read from the servers' console logs"
        if deafness := _deafness(self._world, self._handle):
            return f"{complaint}, and {deafness}"
        if count > 1 and self._handle.data.get("versioned") is False:
            complaint += ". This object store keeps no versions, so of signals to a plain URL only the last may be seen"
        return f"{complaint}. Check the servers' console logs, and that they can reach the object store"

    def _start(self) -> Moment:
        start = Moment(**self._data.get("start", {}))
        latest = self._data.get("latest")
        if latest and set(latest["senders"]) - set(start.senders) - set(self._senders()):
            self._data["start"] = latest
            return Moment(**latest)
        return start

    def _now(self) -> Moment:
        signals = self._read()
        said = self._tally(self._start(), signals).data
        return Moment(list(self._senders()), [signal.mark for signal in signals], said)

    def _tally(self, start: Moment, signals: list[Signal]) -> Tally:
        old = set(start.marks)
        later = (signal for signal in signals if signal.mark not in old)
        return tally(start.said, later, _HANDLES[self._handle.type].dialect)

    def _senders(self) -> dict[str, str]:
        return senders(self._world, self._id)

    def _read(self) -> list[Signal]:
        channel = self._handle.data.get("channel")
        if channel != "swift":
            return self._consoles.read() if channel == "console" else []
        for _ in self._world.rounds(f"a steady listing of the container {self._id}"):
            try:
                signals = self._mailbox.read()
            except NotFound:
                wait_handles.open_mailbox(self._world, self._handle)
                self._data.get("start", {})["marks"] = []
                signals = []
            if signals is not None:
                break
        return signals or []


class WaitCondition(StateOnly):
    name = "OS::Heat::WaitCondition"
    properties = {"handle": _HANDLE, "timeout": _TIMEOUT, "count": _COUNT}
    attributes: tuple[str, ...] = ("data",)
    # It has no object of its own, but a rollback that brings it back must wait as a create does.
    service = "compute"
    telltale = False
    follows = tuple(_HANDLES)
    follows_resizes = False

    def vet(self, subject: Subject) -> None:
        reference = self._given(subject, "handle")
        if not isinstance(reference, str) or subject.world.offline:
            return
        name, handle = self._spelt("handle"), _handle(subject.world, reference)
        if handle is None:
            raise Invalid(f"property {name} is not a wait condition handle of this stack", name)
        will_wait = subject.record.id is None or subject.followed or self._spelt("count") in subject.changed
        if will_wait and not subject.restoring and (deafness := _deafness(subject.world, handle)):
            raise Invalid(deafness, name)

    def unsettled(self, subject: Subject) -> set[str]:
        return set(self.attributes) if subject.followed or self._spelt("count") in subject.changed else set()

    def attribute(self, subject: Subject, name: str) -> Any:
        return json.dumps(subject.data.get("start", {}).get("said", {})) if name in self.attributes else None

    def reserve(self, subject: Subject) -> None:
        """The signals stay with the handle, so a condition that takes over from one must know which are void."""
        for other in subject.siblings:
            if other.type == self.name and other.properties.get(key := self._spelt("handle")) == subject.declared[key]:
                subject.data.update(copy.deepcopy(other.data))

    def find(self, subject: Subject) -> list[Body]:
        return [self.create(subject)]

    def settle(self, subject: Subject) -> None:
        self._finish(subject, self._given(subject, "count"))

    def remember(self, subject: Subject) -> dict[str, Any]:
        return {"start": copy.deepcopy(subject.data.get("start", {}))}

    def stand_back(self, subject: Subject) -> None:
        if not subject.restoring:
            self._vigil(subject).pause()
            subject.save()

    def update(self, subject: Subject) -> None:
        count = self._given(subject, "count")
        # Servers that were only added owe no more than the count has grown.
        grown = max(0, count - subject.before[self._spelt("count")])
        self._finish(subject, count if "latest" in subject.data else grown)

    def _finish(self, subject: Subject, most_owed: int) -> None:
        vigil = self._vigil(subject)
        if not subject.restoring:
            vigil.warn_of_losses(self._given(subject, "count"))
            vigil.wait(self._given(subject, "count"), self._given(subject, "timeout"), most_owed)
            return
        subject.data.pop("latest", None)
        subject.data["start"] = subject.saved.get("start", subject.data.get("start", {}))
        vigil.resume()

    def _vigil(self, subject: Subject) -> Vigil:
        return Vigil(subject, self._given(subject, "handle"))

    def _given(self, subject: Subject, name: str) -> Any:
        return subject.properties[self._spelt(name)]

    def _spelt(self, name: str) -> str:
        return name


class CfnWaitCondition(WaitCondition):
    name = "AWS::CloudFormation::WaitCondition"
    properties = {"Handle": _HANDLE, "Timeout": _TIMEOUT, "Count": _COUNT}
    attributes = ("Data",)

    def _spelt(self, name: str) -> str:
        return name.capitalize()


TYPES = (WaitCondition(), CfnWaitCondition())
