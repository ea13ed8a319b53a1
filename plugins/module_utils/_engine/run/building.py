"""Carries out the steps of a plan: all that comes before the commit."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ..errors import HearthError
from ..model.facets import Postponed
from ..model.markers import marker_of
from ..model.resource import Resource
from ..model.schema import Properties
from ..plan.addresses import lineage
from ..plan.choosing import compare
from ..plan.diffing import leave_out
from ..plan.forecast import Facts
from ..plan.observing import exists, fault, observe
from ..plan.ordering import BatchEnd, Graph, build_graph, end_of, unordered
from ..plan.resolving import Resolver
from ..plan.steps import Plan, Step
from ..state.records import Record
from ..tasks import Waiting
from ..threads import side_by_side
from ..values import Unknown, is_known
from .clearing import Clearer
from .placing import Placer
from .progress import Failure, Progress
from .scheduler import NodeWork, run_in_order
from .ticker import Work
from .writing import Writer

_WORDS = {
    "create": ("creating", "created"),
    "update": ("updating", "updated"),
    "rebuild": ("rebuilding", "rebuilt"),
    "replace": ("replacing", "replaced"),
}


def _action(step: Step) -> str:
    return "update" if step.action == "replace" and step.type.moves else str(step.action)


def _words(step: Step) -> tuple[str, str]:
    if step.resource.record.external:
        return "looking it up", "found"
    return (
        ("bringing the old one back", "the old one is back")
        if step.action == "replace" and not step.is_new
        else _WORDS[_action(step)]
    )


def _is_worth_trying(node: Any) -> bool:
    """In an undo, after a failure that it would have waited for. No further server is given up for a new one."""
    return not (isinstance(node, Step) and node.is_new and node.type.holds_data and node.displaced)


class Builder:
    def __init__(self, plan: Plan, writer: Writer, progress: Progress) -> None:
        self.plan, self.writer, self.progress = plan, writer, progress
        self.context, self.recorder = writer.context, writer.recorder
        self.done: dict[str, Resource] = {}
        self.facts = Facts(plan, self.done)
        self._ended: set[Step] = set()

    @cached_property
    def _clearer(self) -> Clearer:
        return Clearer(self.plan, self.writer)

    def key_of(self, step: Step) -> str:
        """The record that serves the address; a run may keep one that its plan meant to replace."""
        return (self.done.get(step.address) or step.resource).record.key

    @cached_property
    def _graph(self) -> Graph:
        """It is asked for once, when the first step is near."""
        works = (Work(step.address, step.owner, step.type.name, _words(step)) for step in self.plan.acting())
        self.progress.ticker.expect("rollback" if self.plan.goal.undoing else "", works)
        return build_graph(self.plan)

    def forget_altered(self) -> None:
        """A later call of this run sees no edit in a step that is done, and would hand out the old values again."""
        for step in (each for each in self.plan.steps.values() if each.altered):
            for held in filter(None, (step.resource, step.previous)):
                if (record := self.recorder.get(held.record.key)) and step.altered & record.attributes.keys():
                    kept = {name: value for name, value in record.attributes.items() if name not in step.altered}
                    self.recorder.put(replace(record, attributes=kept))

    def build(self, stages: Mapping[Any, int] = {}, stage: int = 0) -> list[Failure]:
        """With `stages`, only the nodes of that stage. The others are passed, and still order what is around them."""

        def task_of(node: Any) -> NodeWork | None:
            # A batch's end is made anew with each graph, and comes with its last member.
            marks = [end_of(self.plan, each) for each in node.members] if isinstance(node, BatchEnd) else [node]
            return self._task_of(node) if max(stages.get(each, 0) for each in marks) == stage else None

        return self._run(self._graph, task_of) if self.plan.acting() else []

    def _at_once(self, nodes: Collection[Any], task: Callable[[Any], Waiting[None] | None]) -> list[Failure]:
        return self._run(unordered(nodes), lambda node: partial(task, node)) if nodes else []

    def sweep(self, steps: list[Step]) -> list[Failure]:
        return self._at_once(steps, self._sweep)

    def stand_back(self, addresses: Collection[str]) -> list[Failure]:
        found = (each for each in self.recorder.records() if each.address in addresses and not each.retired)
        return self._at_once([each.key for each in found] if addresses else [], self._clearer.stand_back)

    def hand_over(self, addresses: Collection[str]) -> list[Failure]:
        """Begins those steps, as far as the configs that the caller runs."""
        steps = [step for step in map(self.plan.steps.get, addresses) if step and step.action]
        return self._at_once(steps, partial(self._apply, may_wait=True))

    def take_leave(self, keys: Collection[str], may_wait: bool) -> list[Failure]:
        """Before a pause it hands out their DELETE actions, and after it judges the replies."""
        serving = {self.key_of(step) for step in self.plan.steps.values()} if keys else set()

        def leave(key: str) -> None:
            with self.writer.holding(key) as held:
                if held is None or held.type.over_ssh is None:
                    return
                words = ("preparing its DELETE", "ready to run") if may_wait else ("reading its reply", "DELETE ran")
                with self.progress.of(held.record.address, held.type.name, "delete", *words) as secrets:
                    secrets.append(held.declared)
                    self.writer.touch(held)
                    with suppress(Postponed) if may_wait else nullcontext():
                        held.type.over_ssh.take_leave(held)

        return self._at_once([key for key in keys if key not in serving], leave)

    def _run(self, graph: Graph, task_of: Callable[[Any], NodeWork | None]) -> list[Failure]:
        # One object that cannot be restored must not keep the others from it.
        failing = None if self.plan.goal.undoing else self.context.waiter.failing
        failures = run_in_order(graph, task_of, self.context.cloud.cancelled, failing, _is_worth_trying)
        return [self.progress.failure_of(error) for _, error in failures]

    def not_done(self) -> list[str]:
        return list(dict.fromkeys(step.owner or step.address for step in self.plan.acting() if step not in self._ended))

    def _task_of(self, node: Any) -> NodeWork | None:
        if isinstance(node, BatchEnd):
            return partial(self._end_batch, node)
        return partial(self._apply, node) if isinstance(node, Step) and node.action else None

    def _apply(self, step: Step, may_wait: bool = False) -> Waiting[None]:
        words = ("preparing", "ready to run") if may_wait else _words(step)
        with (
            self.progress.of(step.address, step.type.name, _action(step), *words) as secrets,
            suppress(Postponed) if may_wait else nullcontext(),
        ):
            if step.type.follower:
                self.context.waiter.be_impatient()
            properties = self._resolve(step) | step.kept
            secrets.append(properties)
            if step.resource.record.external:
                self._refer(step)
            elif not step.is_new:
                yield from self._keep(step, step.resource, properties)
            elif step.previous is not None and self._can_stay(step, step.previous, properties):
                self.context.outlook.doomed.discard(step.previous.object_id)
                yield from self._keep(step, step.previous, properties)
            else:
                yield from self._make(step, properties)
        self._ended.add(step)

    def _resolve(self, step: Step) -> Properties:
        pins = {
            key: self.facts.reference(id.source) if isinstance(id, Unknown) and id.source else id
            for key, id in step.lookups.items()
        }
        resolver = Resolver(self.context, pins)
        properties = step.resolve(self.facts, resolver)
        step.lookups = resolver.found
        return properties

    def learn_excused(self) -> None:
        """The values that a repair has given those properties, so that the next run takes them for no edit."""
        for step in self.plan.steps.values():
            if step.excused:
                properties = self._resolve(step)
                step.asked |= {name: properties[name] for name in step.excused}

    def _refer(self, step: Step) -> None:
        self._retire(step.resource.siblings)
        self._stamp(step, step.resource)
        self.writer.note(step.resource)

    def _aim(self, step: Step, held: Resource, properties: Properties) -> Resource:
        return replace(
            held,
            declared=properties,
            strict=step.resource.strict,
            undoing=step.resource.undoing,
            siblings=self._siblings(step, held.record.key),
            followed=bool(held.saved.get("followed")),
        )

    def _siblings(self, step: Step, key: str) -> list[Record]:
        found = (self.recorder.get(record.key) for record in step.resource.siblings if record.key != key)
        return [record for record in found if record is not None]

    def _can_stay(self, step: Step, previous: Resource, properties: Properties) -> bool:
        """A value that the plan could not know has turned out as it was."""
        if step.forced or is_known(step.resource.declared):
            return False
        with self.writer.holding(previous.record.key) as held:
            effect = held and compare(self._aim(step, held, properties), self.plan.goal).effect
        return bool(effect and effect.action == "update" and not effect.impossible)

    def _stamp(self, step: Step, resource: Resource) -> None:
        record = resource.record
        record.retired, record.lookups = False, step.lookups
        record.deletion_policy = step.leaf.deletion_policy
        # Until the commit, a rollback or a delete must respect the old dependencies as well as the new.
        record.depends_on = list(dict.fromkeys([*step.comes_after, *record.depends_on]))

    def _make(self, step: Step, properties: Properties) -> Waiting[None]:
        record = replace(step.resource.record, properties=properties)
        resource = replace(step.resource, declared=properties, record=record)
        self._stamp(step, resource)
        self._clearer.clear(step, resource, step.displaced)
        resource.siblings = self._siblings(step, resource.record.key)
        self._retire(resource.siblings)
        self.done[step.address] = resource
        if step.type.machine:
            yield from Placer(self.plan, self.writer, self.progress, step.type.machine).boot(step, resource)
        else:
            yield from self.writer.create(resource)

    def _keep(self, step: Step, kept: Resource, properties: Properties) -> Waiting[None]:
        key = kept.record.key
        displaced = [each for each in step.displaced if each.record.key != key]
        with self.context.lock(key):
            # One that a rollback revives, or that was external until now, is the plan's own record.
            stored = self.recorder.get(key)
            if stored is None or stored.external:
                self.recorder.put(kept.record)
        self._clearer.clear(step, replace(kept, declared=properties), displaced, disturbing=kept is step.resource)
        with self.writer.holding(key) as held:
            if held is None:
                raise HearthError("it was deleted while the run went on")
            self._retire(self._siblings(step, key))
            self._mark_again(held)
            self._stamp(step, held)
            if held.record.phase == "creating":
                held.siblings, held.data["resent"] = self._siblings(step, key), True
                yield from self.writer.finish_create(held)
                held.refresh()
            resource = self.done[step.address] = self._aim(step, held, properties)
            difference = compare(resource, self.plan.goal)
            leave_out(resource, difference, resource.changed - step.difference.before.keys() - difference.edited)
            leave_out(resource, difference, resource.changed & step.kept.keys())
            self._stay_within_plan(step, difference.effect.action, difference.effect.impossible)
            if resource.changed or resource.record.phase == "changing" or resource.followed or step.returns:
                yield from self.writer.update(resource)
            else:
                resource.record.properties = properties
                self.writer.note(resource)

    def _mark_again(self, held: Resource) -> None:
        """One that is taken back from a clean-up which was to leave it in the cloud."""
        was_to_stay = held.record.retired and held.record.deletion_policy != "Delete"
        if was_to_stay and held.record.phase != "creating" and not fault(held) and not marker_of(held.body):
            held.type.marker.mark(held)
            held.refresh()

    def _stay_within_plan(self, step: Step, action: str, impossible: dict[str, str]) -> None:
        if impossible:
            raise HearthError("; ".join(impossible.values()))
        if action == "replace" or (action == "rebuild" and step.difference.effect.action != "rebuild"):
            raise HearthError(f"it turns out to need a {action}, which the plan did not show. Run again to plan it")

    def _retire(self, records: list[Record]) -> None:
        for record in records:
            with self.context.lock(record.key):
                if (current := self.recorder.get(record.key)) and not current.retired:
                    self.recorder.put(replace(current, retired=True))

    @cached_property
    def _sweeping(self) -> dict[str, list[Step]]:
        """The steps that leave an old object, under each address that they are within."""
        found: dict[str, list[Step]] = {}
        for step in self.plan.acting():
            for address in lineage(step.address) if step.swept else ():
                found.setdefault(address, []).append(step)
        return found

    def _end_batch(self, batch: BatchEnd) -> None:
        steps = [step for member in batch.members for step in self._sweeping.get(member, ())] if batch.sweeps else []
        side_by_side(self._sweep, steps, self.context.cloud.concurrency)
        self.context.cloud.sleep(batch.pause)

    def _sweep(self, step: Step) -> None:
        for old in (each for each in step.swept if each.record.key != self.key_of(step)):
            with self.progress.of(step.address, old.type.name, "delete", "deleting the old one", "old one deleted"):
                self._clearer.delete_early(old.record.key)

    def verify(self) -> list[Failure]:
        """Reads the cloud again: success is what it holds now, not what its replies said."""
        if not self.done:
            return []
        self.context.cache.forget_all()
        records = {address: self.recorder.get(self.key_of(step)) for address, step in self.plan.steps.items()}
        fresh = observe(self.context, filter(None, records.values()))
        failures = []
        for resource in fresh:
            address = resource.record.address
            if address in self.done and (trouble := self._trouble(resource)):
                failures.append(self.progress.failed(address, resource.record.type, trouble, resource.declared))
        self.done.update({each.record.address: each for each in fresh if not self._is_as_planned(each)})
        return failures

    def _is_as_planned(self, fresh: Resource) -> bool:
        """Neither the run nor anyone else has changed it, so the plan's own resource serves."""
        step = self.plan.steps.get(fresh.record.address)
        if step is None or step.address in self.done:
            return False
        return (step.resource.record, step.resource.live) == (fresh.record, fresh.live)

    def _trouble(self, resource: Resource) -> str | None:
        if not exists(resource):
            return "the final check did not find it in the cloud"
        if self.plan.goal.undoing:
            return None
        machine = resource.type.machine
        return fault(resource) or (machine.shortfall(resource) if machine else None) or self._lost_link(resource)

    def _lost_link(self, resource: Resource) -> str | None:
        """Only where the run was to make one: a link that someone else cut may be drift that is ignored."""
        step, links = self.plan.steps[resource.record.address], resource.type.links
        rewired = not step.type.machine and any(step.type.properties[name].detaches for name in step.difference.before)
        if resource.record.external or not (step.is_new or step.returns or rewired):
            return None
        lost = set(links.declared_links(resource)).difference(links.held_links(resource))
        return f"the final check did not find its {min(str(link[0]) for link in lost)} in the cloud" if lost else None
