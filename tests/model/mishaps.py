"""What goes wrong during a run, and the hooks that make it so."""

import re
import threading
from dataclasses import dataclass

from tests.model.dice import Dice, Table
from tests.sandbox.tap import Call, Drop
from tests.sandbox.web import Reply

MISHAPS = Table()
_NOT_THE_STATE = r"(?!.*subnetpools)(?!/v1/AUTH_\w+/hearth)"
_SERVICES = "aodh|nova|neutron|cinder|glance|swift|barbican|designate|manila"
ANY_WRITE = re.compile(rf"({_SERVICES}) (POST|PUT|PATCH|DELETE) (?!.*subnetpools)")
CLOUD_WRITE = re.compile(rf"({_SERVICES}) (POST|PUT|PATCH|DELETE) {_NOT_THE_STATE}")
CLOUD_READ = re.compile(rf"(aodh|nova|neutron|cinder) GET {_NOT_THE_STATE}")


@dataclass
class Mishap:
    effect: str
    """One of: refuse, lose the reply to, die before, die after."""
    calls: re.Pattern
    what: str
    place: float = 0
    """Which of the calls it strikes, as a share of the number that the preview lets one expect."""
    per_change: float = 0
    lasting: bool = False
    body: bytes = b""
    """What the request must hold."""

    def number(self, changes: int) -> int:
        return int(self.place * self.per_change * (changes + 0.5))


@MISHAPS.add(4)
def refusal(dice, changes):
    return Mishap("refuse", CLOUD_WRITE, "a write", dice.random(), 2)


@MISHAPS.add(0.7)
def failed_read(dice, changes):
    return Mishap("refuse", CLOUD_READ, "a read after the first write", dice.random(), 4)


@MISHAPS.add(6)
def stuck_delete(dice, changes):
    if not any(each["action"] in ("delete", "replace") for each in changes):
        return None
    kinds = dice.choice(["servers|volumes", "ports", *["servers|ports|volumes|networks|floatingips|AUTH_\\w+"] * 3])
    calls = re.compile(rf"\w+ DELETE {_NOT_THE_STATE}.*/({kinds})/[^/]*$")
    return Mishap("refuse", calls, f"each delete of {kinds}", lasting=True)


@MISHAPS.add(2)
def lost_reply(dice, changes):
    calls, per_change = dice.choice([(CLOUD_WRITE, 2), (CLOUD_WRITE, 2), (ANY_WRITE, 4)])
    return Mishap("lose the reply to", calls, "a write", dice.random(), per_change)


@MISHAPS.add(4)
def kill(dice, changes):
    calls, per_change = dice.choice([(CLOUD_WRITE, 2), (ANY_WRITE, 4)])
    return Mishap(dice.choice(["die before", "die after"]), calls, "a write", dice.random(), per_change)


def last_step_fails() -> Mishap:
    """For a design with a part of the kind `late`."""
    return Mishap("refuse", re.compile("neutron POST .*/networks"), "the last step", lasting=True, body=b'"late"')


def draw_mishaps(dice: Dice, changes: list[dict]) -> list[Mishap]:
    """One or two, for a run whose preview shows these changes."""
    count, drawn = dice.choice([1, 1, 2]), []
    while len(drawn) < count:
        drawn += filter(None, [MISHAPS.draw(dice)(dice, changes)])
    return drawn


class Wire:
    """Sees each call of one run, and lets the mishaps strike. No call of a dead run reaches the cloud or the state."""

    def __init__(self, project: str, mishaps: list[Mishap] | tuple = (), changes: int = 0) -> None:
        self.project, self.mishaps = project, mishaps
        self.writes: list[str] = []
        """Those that the cloud accepted, in order, without the state's."""
        self.deletes: set[str] = set()
        """The ids that Neutron was asked to delete, whatever it answered."""
        self.wrote_state = self.dead = False
        self.struck: list[tuple[Mishap, str]] = []
        self._to_skip = [each.number(changes) for each in mishaps]
        self._unanswered: Call | None = None
        self._lock = threading.Lock()

    def _striking(self, call: Call) -> Mishap | None:
        for index, mishap in enumerate(self.mishaps):
            too_early = mishap.calls is CLOUD_READ and not self.writes
            if mishap.calls.match(str(call)) and mishap.body in call.request.data and not too_early:
                self._to_skip[index] -= 1
                if self._to_skip[index] == -1 or mishap.lasting:
                    self.struck.append((mishap, str(call)))
                    return mishap
        return None

    def before(self, call: Call) -> Reply | None:
        if call.project != self.project:
            return None
        with self._lock:
            if self.dead:
                return Reply(400, b"dead")
            if call.request.method == "DELETE" and call.request.service == "neutron":
                self.deletes.add(call.request.path.rpartition("/")[2])
            effect = mishap.effect if (mishap := self._striking(call)) else ""
            self.dead = effect.startswith("die")
            if effect == "lose the reply to":
                self._unanswered = call
            return {"refuse": Reply(403, b"refused by the model"), "die before": Reply(400, b"dead")}.get(effect)

    def after(self, call: Call) -> Reply | None:
        if call.project != self.project:
            return None
        with self._lock:
            if call.status < 400 and CLOUD_WRITE.match(str(call)):
                self.writes.append(str(call))
            elif call.status < 400 and ANY_WRITE.match(str(call)):
                self.wrote_state = True
            if self.dead:
                return Reply(400, b"dead")
            if call is self._unanswered:
                raise Drop
        return None
