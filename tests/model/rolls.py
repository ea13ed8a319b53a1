"""Takes a task through its pauses, as the roles do, and notes what each pause handed out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tests.model.mishaps import Wire
from tests.support.stacks import Result


@dataclass
class Stop:
    paused: dict
    writes: int
    """How many writes the operation had made when it got here."""

    def ids(self, side: str) -> set[str]:
        return {each["id"] for each in self.paused[side]}


@dataclass
class Roll:
    earlier: list[Stop] = field(default_factory=list)
    """The pauses that earlier operations got to, since the stack last was complete."""
    stops: list[Stop] = field(default_factory=list)

    def drained(self, write: int) -> set[str]:
        """The servers that had been handed out to be drained before this write."""
        stops = [*self.earlier, *(each for each in self.stops if each.writes <= write)]
        return {server for stop in stops for server in stop.ids("next")}

    def checked(self) -> set[str]:
        return {server for stop in (*self.earlier, *self.stops) for server in stop.ids("done")}

    def go(self, call: Callable[..., Result], wire: Wire, most: float, over_ssh: Callable[[], bool]) -> Result:
        """Passes at most so many pauses, and all for deployments. Gives the last result, with the first plan."""
        first = result = call()
        changed = bool(first.returned.get("changed"))
        while result.ok and not wire.dead and (paused := result.returned.get("paused")):
            if paused["reason"] == "deployments":
                if not over_ssh():
                    break
            else:
                self.stops.append(Stop(paused, len(wire.writes)))
                if len(self.stops) > most:
                    break
            result = call(resume=paused["token"])
            changed |= bool(result.returned.get("changed"))
        plan = {"changes": first.returned["changes"]} if "changes" in first.returned else {}
        return replace(result, returned=result.returned | plan | {"changed": changed})
