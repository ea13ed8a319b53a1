"""Counts the signals that one wait condition is owed, across replacements and rollbacks."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from ....cloud.call_errors import NotFound
from ....errors import HearthError
from ....model.context import Context
from ....model.resource import Resource
from ....state.records import Record
from ....tasks import Waiting
from .. import wait_handle
from .by_console import Consoles
from .senders import HANDLE_ID, senders
from .tally import CFN, Signal, Tally, quoted, tally

HANDLES = {
    handle.name: handle
    for handle in (wait_handle.HeatHandle, wait_handle.CfnHandle, wait_handle.UpdateHandle, wait_handle.SwiftHandle)
}


@dataclass
class Checkpoint:
    """How things stood. A wait starts from one: only later servers owe signals, and only later signals pay."""

    senders: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    said: dict[str, Any] = field(default_factory=dict)
    """The data of the successes, by id."""


def handle_named(context: Context, reference: str) -> Record | None:
    """From its id or its URL."""
    named = HANDLE_ID.search(reference)
    return context.index.find("handle", named[0] if named else reference)


def why_unreachable(context: Context, handle: Record) -> str | None:
    reason = wait_handle.why_deaf(context, handle)
    return reason and (
        f"no signal can reach the handle {handle.address}: {reason}. Deploy with replace: [{handle.address}], "
        "which also replaces the servers that know it"
    )


class GuestWait:
    """Listens for one wait condition. Its notes are two moments in the record's `data`.

    `start` is where the wait starts from. `latest` is there only while a wait is unfinished: when a server that
    came after `start` is replaced in its turn, what it signalled is void, and the wait starts from `latest`.
    """

    def __init__(self, resource: Resource, reference: str) -> None:
        handle = handle_named(resource.context, reference)
        if handle is None or handle.id is None:
            raise HearthError("its handle is not a wait condition handle of this stack")
        self._resource, self._context, self._data = resource, resource.context, resource.data
        self._handle, self._id = handle, handle.id
        self._mailbox = wait_handle.mailbox_of(resource.context, handle)
        self._consoles = Consoles(resource.cloud, self._id, lambda: self._senders().values())

    def pause(self) -> None:
        """Before servers go: nothing that they have said so far stands for their successors."""
        now = asdict(self._now())
        if "latest" not in self._data:
            self._data["start"] = now
        self._data["latest"] = now

    def resume(self) -> None:
        """After a rollback: the old servers have signalled already, and what the undone ones said is void."""
        marks = [signal.mark for signal in self._read()]
        self._data["start"] = asdict(Checkpoint(list(self._senders()), marks, self._start().said))

    def warn_of_losses(self, count: int) -> None:
        is_url = HANDLES[self._handle.type].signal_format is CFN
        if is_url and count > 1 and self._handle.data.get("versioned") is False:
            self._context.warn(
                f"{self._resource.record.address}: this object store keeps no versions, so signals that reach one URL "
                "within seconds of each other are lost. Give each server a handle, or use curl_cli."
            )

    def wait(self, count: int, timeout: float, most_owed: int) -> Waiting[None]:
        if self._handle.data.get("channel") == "none":
            self._data["start"] = asdict(Checkpoint(said={str(number + 1): None for number in range(count)}))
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
            for number, nap in enumerate(self._context.waiter.naps("its signals", timeout)):
                yield from nap
                signals = self._read()
                heard = self._tally(start, signals)
                if heard.failures or (len(heard.data) >= count and len(heard.fresh) >= owed):
                    break
                if not number and (deafness := why_unreachable(self._context, self._handle)):
                    raise HearthError(deafness)
        finally:
            self._data["latest"] = asdict(Checkpoint(sorted(current), [signal.mark for signal in signals], heard.data))
        if complaint := self._complaint(heard, count, owed, timeout):
            raise HearthError(complaint)
        if heard.ignored:
            self._context.warn(f"{self._resource.record.address}: a signal was ignored: {quoted(heard.ignored)}.")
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
        if deafness := why_unreachable(self._context, self._handle):
            return f"{complaint}, and {deafness}"
        if count > 1 and self._handle.data.get("versioned") is False:
            complaint += ". This object store keeps no versions, so of signals to a plain URL only the last may be seen"
        return f"{complaint}. Check the servers' console logs, and that they can reach the object store"

    def _start(self) -> Checkpoint:
        start = Checkpoint(**self._data.get("start", {}))
        latest = self._data.get("latest")
        if latest and set(latest["senders"]) - set(start.senders) - set(self._senders()):
            self._data["start"] = latest
            return Checkpoint(**latest)
        return start

    def _now(self) -> Checkpoint:
        signals = self._read()
        said = self._tally(self._start(), signals).data
        return Checkpoint(list(self._senders()), [signal.mark for signal in signals], said)

    def _tally(self, start: Checkpoint, signals: list[Signal]) -> Tally:
        old = set(start.marks)
        later = (signal for signal in signals if signal.mark not in old)
        return tally(start.said, later, HANDLES[self._handle.type].signal_format)

    def _senders(self) -> dict[str, str]:
        return senders(self._context, self._id)

    def _read(self) -> list[Signal]:
        channel = self._handle.data.get("channel")
        if channel != "swift":
            return self._consoles.read() if channel == "console" else []
        for _ in self._context.waiter.rounds(f"a steady listing of the container {self._id}"):
            try:
                signals = self._mailbox.read()
            except NotFound:
                wait_handle.open_mailbox(self._context, self._handle)
                self._data.get("start", {})["marks"] = []
                signals = []
            if signals is not None:
                break
        return signals or []
