"""What the model knows between two operations.

`stack_info` tells it each object's address. Whether an object is foreign, protected, retained or the work of an
unfinished run it follows by itself, from what it asked for and from what appeared in the cloud.
"""

from collections import defaultdict
from fnmatch import fnmatchcase

from tests.model.design import Design, named_ids, part_at, policy_of, template_of
from tests.model.operation import Operation, Task
from tests.model.view import KIND_OF_TYPE, Key, Thing, View, missing

MARKERLESS = ("server_group", "keypair")
ERRANDS = ("suspend", "resume", "snapshot", "no snapshot")
"""The tasks that make no revision."""


def is_within(address: str, outer: str) -> bool:
    return address == outer or address.startswith(f"{outer}/")


def renamed(address: str, moved: dict[str, str]) -> str:
    top, slash, rest = address.partition("/")
    return moved.get(top, top) + slash + rest


def is_protected(address: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(address, each) or fnmatchcase(address, f"{each}/*") for each in patterns)


def listing(info: dict) -> dict[Key, dict]:
    """The objects among the stack's resources. Of two entries for one object, the current one counts."""
    entries = sorted((each for each in info.get("resources", ()) if each["id"]), key=lambda each: not each["retired"])
    return {(KIND_OF_TYPE[each["type"]], each["id"]): each for each in entries if each["type"] in KIND_OF_TYPE}


class Memory:
    def __init__(self, foreign: set[Key]) -> None:
        self.cloud: View = {}
        self.info: dict = {}
        self.listed: dict[Key, dict] = {}
        self.addresses: defaultdict[Key, set[str]] = defaultdict(set)
        """Where a plan may show an object. A server's own ports and root volume are at the server's address."""
        self.foreign = foreign
        self.named: set[str] = set()
        """Every id that a template has used: such an object may be let go, or taken over."""
        self.unfinished: set[Key] = set()
        """Made by a run, and in no revision yet."""
        self.borrowed: set[str] = set()
        """The ids that a run has asked to import, and that no revision has yet."""
        self.protected: set[Key] = set()
        self.policies: defaultdict[Key, set[str]] = defaultdict(set)
        """An object's deletion policy in the last revision, and in each template that was tried since."""
        self.may_stay: set[Key] = set()
        """What has had a deletion policy, or been in use by an object that may outlive the stack."""
        self.designs: dict[str, Design] = {}
        """By the description of their templates, which `stack_info` returns."""
        self.in_play: list[Design] = []
        """The last revision's, and those tried since."""
        self.in_force: tuple | None = None
        """The inputs of the last deploy, while no other run has left the cloud different from them."""
        self.left_failed: str | None = None
        """The description of an update that failed and was not rolled back."""
        self.meddled = False

    def description_of(self, design: Design) -> str:
        known = (name for name, each in self.designs.items() if template_of(each) == template_of(design))
        name = next(known, f"design {len(self.designs) + 1}")
        self.designs[name] = design
        return name

    def inputs_of(self, task: Task) -> tuple | None:
        return None if task.design is None else (self.description_of(task.design), task.options["parameters"])

    def current(self, *kinds: str) -> dict[Key, str]:
        """The addresses of the stack's own objects that are there and not retired, in the order of the addresses."""
        return {
            key: each["address"]
            for key, each in sorted(self.listed.items(), key=lambda item: item[1]["address"])
            if key in self.cloud and not each["retired"] and not each["external"] and (not kinds or key[0] in kinds)
        }

    def id_at(self, address: str) -> str | None:
        return next((key[1] for key, each in self.current().items() if each == address), None)

    def external_at(self, address: str) -> str | None:
        found = (each for each in self.listed.values() if each["external"] and not each["retired"])
        return next((each["id"] for each in found if each["address"] == address), None)

    def member_of(self, group: str, dice) -> str | None:
        """A member's name, or the id of something in it."""
        name = dice.pick(self.info.get("groups", {}).get(group, ()))
        inside = [key[1] for key, address in self.current().items() if is_within(address, f"{group}/{name}")]
        return dice.pick([name, *inside[:1]])

    def name(self, thing: Thing) -> str:
        return f"{thing} ({', '.join(sorted(self.addresses[thing.key])) or 'no address'})"

    def is_own(self, key: Key) -> bool:
        if key in self.foreign and key[1] not in self.named:
            return False
        if key in self.listed:
            return not self.listed[key]["external"]
        thing = self.cloud[key]
        server = ("server", thing.server)
        goes_with_server = thing.kind == "volume" and server in self.cloud and self.is_own(server)
        return thing.marked or goes_with_server or (thing.kind in MARKERLESS and key in self.unfinished)

    def may_outlive(self, key: Key) -> bool:
        return key in self.may_stay or key in self.foreign or key[1] in self.named

    def is_old(self, key: Key) -> bool:
        return key not in self.unfinished

    def designs_of(self, task: Task) -> list[Design]:
        """Those that the task may work towards."""
        if task.design is not None:
            return [task.design]
        return list(self.designs.values()) if "revision" in task.options or task.label == "restore" else self.in_play

    def policies_under(self, task: Task, key: Key) -> set[str]:
        names = {renamed(each, task.options.get("moved", {})) for each in self.addresses[key]} | self.addresses[key]
        parts = [design[name] for design in self.designs_of(task) for name in names if name in design]
        return self.policies[key] | {policy_of(part) for part in parts}

    def protected_under(self, task: Task) -> set[Key]:
        if "protect" not in task.options:
            return self.protected
        return self._matching(task.options["protect"], task.options.get("moved", {}))

    def _matching(self, patterns: list[str], moved: dict[str, str]) -> set[Key]:
        found = self.current().items()
        return {key for key, address in found if self.is_old(key) and is_protected(renamed(address, moved), patterns)}

    def see(self, cloud: View, info: dict) -> None:
        for thing in missing(self.cloud, cloud):
            self.addresses.pop(thing.key, None)
            self.policies.pop(thing.key, None)
            for keys in (self.unfinished, self.protected, self.may_stay):
                keys.discard(thing.key)
        self.cloud, self.info, self.listed = cloud, info, listing(info)
        for key, thing in cloud.items():
            if entry := self.listed.get(key) or self.listed.get(("server", thing.server)):
                self.addresses[key] = {entry["address"]}
        for entry in info.get("set_aside", ()):
            self.addresses["volume", entry["id"]].add(entry["address"])

    def learn(self, op: Operation) -> None:
        task, began = op.task, op.ending != "refused" or op.wire.wrote_state
        if began:
            self._learn_intent(op)
        self.see(op.after, op.info_after)
        self.unfinished |= {each.key for each in op.made}
        if began:
            self._learn_policies(task)
        if op.committed or self.info.get("status", "").endswith("COMPLETE"):
            self._learn_revision(op)
        # What has left the stack, or become a part of a server, has no address for a pattern to match.
        self.protected = {key for key in self.protected if key in self.listed and not self.listed[key]["external"]}
        self.protected |= self._matching(self.info.get("protect", []), {})
        if not self.info:
            self.unfinished, self.in_play, self.meddled = set(), [], False

    def _learn_intent(self, op: Operation) -> None:
        task, moved = op.task, op.task.options.get("moved", {})
        asked = self.protected_under(task)
        self.protected = set(asked) if op.ending in ("ok", "failed") else asked & self.protected
        imported = set(task.options.get("import", {}).values())
        self.borrowed |= imported - self.named
        self.named |= named_ids(task.design or {}) | imported
        self._learn_policies(task)
        self.in_play = [*self.in_play, *(each for each in self.designs_of(task) if each not in self.in_play)]
        for addresses in self.addresses.values():
            addresses |= {renamed(each, moved) for each in addresses}
        if not (op.is_done and task.aim) and task.label not in ERRANDS:
            self.in_force = self.inputs_of(task) if op.is_done else None
        stays_failed = op.ending == "failed" and not op.committed and task.options.get("rollback") is False
        self.left_failed = self.description_of(task.design) if stays_failed and task.design is not None else None

    def _learn_policies(self, task: Task) -> None:
        for key in self.cloud:
            self.policies[key] = self.policies_under(task, key)
            if self.policies[key] - {"Delete"}:
                self.may_stay.add(key)
        # What a run makes and its rollback retains is never listed, so only its kind tells.
        kinds = {part.kind for design in self.in_play for part in design.values() if policy_of(part) != "Delete"}
        kinds |= {"port"} if "server" in kinds else set()
        self.may_stay |= {
            key for key in self.unfinished if not self.addresses[key] and any(each.endswith(key[0]) for each in kinds)
        }
        # Two rounds: a server uses ports, and those use networks and security groups.
        for _ in range(2):
            used = set().union(*(each.uses for each in self.cloud.values() if self.may_outlive(each.key)))
            self.may_stay |= {key for key in self.cloud if key[1] in used}

    def _learn_revision(self, op: Operation) -> None:
        current = self.current()
        self.borrowed -= {key[1] for key in current}
        self.unfinished = {
            key for key in self.unfinished if key not in current and ("server", self.cloud[key].server) not in current
        }
        if self.info["status"].endswith("COMPLETE") and not any(each["retired"] for each in self.listed.values()):
            # A port whose server was never made is not listed, and may outlast runs that are aimed elsewhere.
            self.unfinished = {key for key in self.unfinished if key[0] == "port" and not self.addresses[key]}
        design = self.designs.get(self.info["description"])
        if design is not None and (op.committed or (op.is_done and op.task.design is not None)):
            self.in_play = [design]
            for key, address in current.items():
                self.policies[key] = {policy_of(design[address]) if address in design else "Delete"}

    def parts(self) -> list[str]:
        """The names of the parts that the stack has objects of."""
        return list(dict.fromkeys(part_at(address) for address in self.current().values()))
