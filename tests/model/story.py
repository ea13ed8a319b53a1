"""One project's sequence of operations, all drawn from the story's key, and the account of it."""

import json
import math
import os
import re
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

from tests.model import tasks
from tests.model.checks import CHECKS, CRASH
from tests.model.design import FILES, RELEASES, Design, template_of
from tests.model.dice import Dice
from tests.model.memory import Memory
from tests.model.mishaps import Wire, draw_mishaps
from tests.model.operation import Operation, Task
from tests.model.outside import OUTSIDE_EDITS, Stranger
from tests.model.rolls import Roll, Stop
from tests.model.view import copies, imaged_servers, look
from tests.support.agents import InstantAgents, documents
from tests.support.project import Project
from tests.support.stacks import InProcess, Result

WAIVED = os.environ.get("HEARTH_WAIVE", "").split(",")
TIMEOUT = 20
"""For each run, in seconds: one that waits for what will never come must not hold the test up for an hour."""
AGAIN, OUTSIDE = "the same task again", "an edit from outside"
NEXT = {
    "absent": {tasks.create: 1},
    "paused": {AGAIN: 10, tasks.undo: 6, OUTSIDE: 2, tasks.delete: 1, tasks.any_task: 2},
    "waiting": {tasks.finalize: 8, tasks.undo: 7, AGAIN: 2, OUTSIDE: 1, tasks.delete: 1, tasks.any_task: 1},
    "stuck": {AGAIN: 10, tasks.aimed_task: 4, tasks.undo: 1, tasks.finalize: 1, tasks.any_task: 5},
    "unsettled": {AGAIN: 6, tasks.undo: 4, tasks.aimed_task: 3, tasks.parameters: 3, OUTSIDE: 1, tasks.any_task: 5},
    "suspended": {tasks.resume: 10, AGAIN: 2, tasks.take_snapshot: 2, tasks.delete: 1, tasks.any_task: 2},
    "half deleted": {AGAIN: 2, tasks.delete: 3, tasks.redeploy: 2},
    "rolled back": {AGAIN: 4, tasks.aimed_task: 7, tasks.delete: 1, OUTSIDE: 1, tasks.any_task: 7},
    "meddled with": {tasks.redeploy: 9, OUTSIDE: 2, tasks.any_task: 9},
    "settled": {AGAIN: 3, OUTSIDE: 3, tasks.any_task: 16},
    "refused": {tasks.any_task: 1},
}
"""What follows each situation, by weight. The faults lie in what is done after a run went wrong."""


class Broken(Exception):
    def __init__(self, check: str, problems: list[str]) -> None:
        super().__init__(f"{check}: {'; '.join(problems)}")
        self.check = check


def _gist(message: str) -> str:
    """Without the names and numbers, so that like messages are counted together."""
    return re.sub(r"[\w/@-]*\d[\w/@*-]*", "_", message)[:100]


class Story:
    def __init__(self, site, scratch: Path, key: str, tally: Counter) -> None:
        self.key, self.tally, self.dice, self.sandbox = key, tally, Dice(key), site.sandbox
        self.project = Project(site)
        self.stack, self.stranger = InProcess(self.project, scratch), Stranger(self.project)
        self.memory = Memory(self.stranger.made)
        self.agents = InstantAgents()
        self.design: Design = {}
        self.release = RELEASES[0]
        self.last: Operation | None = None
        """None after an edit from outside."""
        self.stops: list[Stop] = []
        self.lines: list[str] = []
        self.steps = self._names = 0
        self._told: dict = {}

    def new_name(self, kind: str) -> str:
        self._names += 1
        return f"{kind}{self._names}"

    def tell(self, text: str, indent: int = 4) -> None:
        self.lines += [" " * indent + line for line in text.splitlines() if line.strip()]

    def situation(self) -> str:
        info, last = self.memory.info, self.last
        if not info or (not info["revision"] and info["status"] == "ROLLBACK_COMPLETE"):
            return "absent"
        if info["paused"]:
            return "paused"
        if info["awaits_finalize"]:
            return "waiting"
        if info["status"].startswith("DELETE"):
            return "half deleted"
        if info["status"] == "SUSPEND_COMPLETE":
            return "suspended"
        if not info["status"].endswith("COMPLETE"):
            return "stuck" if last and last.is_stuck else "unsettled"
        return {"ok": "settled", "refused": "refused"}.get(last.ending, "rolled back") if last else "meddled with"

    def step(self) -> None:
        # Dice of its own for each step: where threads make a replay differ, the later steps still draw alike.
        self.steps += 1
        self.dice = dice = Dice(f"{self.key} {self.steps}")
        situation = self.situation()
        can_repeat = self.last and self.last.ending != "refused"
        moves = {move: weight for move, weight in NEXT[situation].items() if move != AGAIN or can_repeat}
        [move] = dice.choices(list(moves), list(moves.values()))
        if move == OUTSIDE:
            self.meddle()
        elif move == AGAIN:
            self.operate(replace(self.last.task, mishaps=[]), 0 if self.last.ending == "ok" else 0.2, self.last)
        else:
            task = move(self)
            task.approved = dice.chance(0.3)
            self.operate(task, 0.2 if situation == "absent" or task.mishaps else 0.45)
            self.reconsider()

    def reconsider(self) -> None:
        """An author mostly gives up an edit that did not go through, and follows a return to an earlier revision."""
        op, memory = self.last, self.memory
        chance = {"refused": 0.9, "failed": 0.4, "killed": 0.3}.get(op.ending, 0.8 if op.task.design is None else 0)
        if self.dice.chance(chance):
            design = memory.designs.get(memory.info.get("description"))
            if design is not None:
                self.design = {name: deepcopy(part) for name, part in design.items() if part.kind != "late"}
            elif op.ending == "refused":
                self.design = {}

    def meddle(self) -> None:
        for _ in range(20):
            if deed := OUTSIDE_EDITS.draw(self.dice)(self):
                self.tell(f"{self.steps}. Someone {deed}", 0)
                self.tally["operation", "outside", "ok"] += 1
                self.memory.meddled, self.last = True, None
                break
        self.memory.see(look(self.project), self.memory.info)

    def _call(self, wire: Wire, module: str, **options) -> Result:
        # The driver reads the whole log after each call.
        (self.project.site.home / f"data/log/calls/{self.project.name}.jsonl").unlink(missing_ok=True)
        with self.sandbox.hooks(wire.before, wire.after), self.sandbox.hooks(after=self.agents):
            return self.stack.call(module, timeout=TIMEOUT, **options)

    def _info(self, **options) -> dict:
        result = self._call(Wire(self.project.name), "stack_info", **options)
        if not result.ok and (not options or CRASH.search(result.message)):
            raise Broken("stack_info_answers", [result.message, result.returned.get("exception", "")])
        return next(iter(result.returned.get("stacks", ())), {})

    def _tell_task(self, task: Task, template: dict | None, again: bool) -> None:
        words = " again" * again + " with the preview's plan_digest" * task.approved
        self.tell(f"{self.steps}. {task.module}{words}: {json.dumps(task.options)}", 0)
        if template:
            self.tell(f"template: {template['description']}")
            resources = template["resources"]
            self.tell("\n".join(f"- {name}" for name in self._told if name not in resources), 6)
            for name, body in resources.items():
                if self._told.get(name) != body:
                    self.tell(f"{'~' if name in self._told else '+'} {name}: {json.dumps(body)}", 6)
            self._told = resources

    def _tell_outcome(self, op: Operation) -> None:
        for stop in op.roll.stops:
            done, going = ([each["address"] for each in stop.paused[side]] for side in ("done", "next"))
            self.tell(f"pause after {stop.writes} writes: done {done}, next {going}")
        for mishap, call in op.wire.struck[:6]:
            self.tell(f"mishap: {mishap.effect} {mishap.what}: {call}")
        self.tell(f"{op.ending}: {op.result.message if op.ending != 'killed' else ''}")
        for warning in op.result.returned.get("warnings", ()):
            self.tell(f"warning: {warning}")
        for server, action, name in op.configs_run:
            self.tell(f"config: {action} of {name} on {server}")
        for thing in op.destroyed:
            self.tell(f"{'deleted' if thing in op.gone else 'rebuilt'}: {self.memory.name(thing)}")
        info = op.info_after
        addresses = {each["id"]: each["address"] for each in info.get("resources", ()) if each["id"]}
        for thing in op.made:
            self.tell(f"made: {thing} ({addresses.get(thing.id) or addresses.get(thing.server, 'no address')})")
        if info:
            self.tell(
                f"now: {info['status']}, revision {info['revision']}, {info['description']}, protect {info['protect']}"
            )

    def operate(self, task: Task, risk: float = 0, repeats: Operation | None = None) -> Operation:
        """Previews the task, runs it, and checks. `risk` is the chance of mishaps."""
        memory, name, options, template = self.memory, self.project.name, dict(task.options), None
        if task.design is not None:
            template = template_of(task.design) | {"description": memory.description_of(task.design)}
            options |= self.stack.inputs(template, files=FILES)
        self._tell_task(task, template, bool(repeats))
        memory.see(look(self.project), memory.info)

        preview = self._call(preview_wire := Wire(name), task.module, flags=("--check",), **options)
        self.tell(preview.returned.get("plan") or f"preview refused: {preview.message}", 8)
        self._read_aside(task, options, preview)
        if task.approved and "plan_digest" in preview.returned:
            options["plan_digest"] = preview.returned["plan_digest"]
        changes = preview.returned.get("changes", [])
        mishaps = draw_mishaps(self.dice, changes) if self.dice.chance(risk) else []
        wire = Wire(name, [*task.mishaps, *mishaps], len(changes))
        roll, most = Roll(self.stops), self.dice.choice([0, 1, 2, math.inf, math.inf, math.inf])
        over_ssh = partial(self.agents.answer_over_ssh, self.stack, partial(self._call, wire))
        runs = len(self.agents.runs[name])
        result = roll.go(partial(self._call, wire, task.module, **options), wire, most, over_ssh)
        for _ in range(result.returned.get("owed_deployments", 0) if not wire.dead else 0):
            over_ssh()
        if wire.dead:
            self.project.end_leases()

        views = memory.cloud, look(self.project), memory.info, self._info(), imaged_servers(self.project)
        views += (copies(self.project),)
        op = self.last = Operation(task, repeats, preview, preview_wire, result, wire, roll, *views)
        op.configs_run, op.documents = list(self.agents.runs[name].values())[runs:], documents(self.project)
        self.stops = [] if op.info_after.get("status", "COMPLETE").endswith("COMPLETE") else self.stops + roll.stops
        self._tell_outcome(op)
        self._count(op)
        for check in CHECKS:
            if check.__name__ not in WAIVED and (problems := list(check(op, memory))):
                raise Broken(check.__name__, problems)
        memory.learn(op)
        return op

    def _read_aside(self, task: Task, options: dict, preview: Result) -> None:
        """Now and then, the modules that only read: they must agree with check mode."""
        if task.design is not None and self.dice.chance(0.08):
            given = {key: value for key, value in options.items() if key != "rollback"}
            diff = self._call(wire := Wire(self.project.name), "stack_diff", **given)
            if wire.writes or wire.wrote_state or diff.returned.get("changes") != preview.returned.get("changes"):
                raise Broken("stack_diff_is_the_preview", [diff.returned.get("plan") or diff.message])
        if self.memory.info.get("status", "").endswith("COMPLETE") and self.dice.chance(0.08):
            drift = [each for each in self._info(include=["drift"]).get("drift", ()) if each["kind"] != "failed"]
            if drift and not self.memory.meddled and "no_drift_without_a_stranger" not in WAIVED:
                raise Broken("no_drift_without_a_stranger", [f"stack_info reports {drift}"])

    def _count(self, op: Operation) -> None:
        self.tally["operation", op.task.label, op.ending] += 1
        self.tally["config", "run"] += len(op.configs_run)
        self.tally["pause", "reached"] += len(op.roll.stops)
        struck = {f"{mishap.effect} {mishap.what.partition(' of ')[0]}" for mishap, _ in op.wire.struck}
        self.tally.update(("mishap", each) for each in struck)
        self.tally["mishap", "two in one run"] += len(struck) > 1
        if op.ending == "refused" or (op.ending == "failed" and not struck):
            self.tally["refusal" if op.ending == "refused" else "failure with no mishap", _gist(op.result.message)] += 1

    def end(self) -> None:
        """The stack can always be deleted, once protect is lifted and what is not the stack's is out of the way."""
        self.steps += 1
        delete = Task("absent", "stack", {"state": "absent", "protect": []})
        if self.operate(delete).ending == "ok":
            return
        if "state: resumed" in self.last.result.message:
            self.operate(tasks.resume(self))
        others = [each for key, each in self.memory.cloud.items() if not self.memory.is_own(key)]
        for thing in others:
            if thing.kind in ("server", "port") and self.stranger.delete(thing, for_good=True):
                self.tell(f"Someone deletes {self.memory.name(thing)}", 0)
                self.memory.meddled = True
        if self.operate(delete).ending != "ok":
            raise Broken("the_stack_can_be_deleted", [self.last.result.message])
