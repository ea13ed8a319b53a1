"""Deletes what was retired, after the commit, in the reverse of the order that it was built in."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from ..model.resource import Resource, resource_of
from ..plan.linking import declarers_of
from ..plan.observing import observe
from ..plan.ordering import cleanup_graph
from ..plan.steps import is_retained
from .progress import Failure, Progress
from .scheduler import run_in_order
from .ticker import CLEAN_UP, Work
from .writing import Writer


def _is_live_link(resource: Resource) -> bool:
    return resource.type.links.is_link and resource.live is not None and not resource.record.external


def clean_up(writer: Writer, progress: Progress, spared: Collection[str]) -> list[Failure]:
    """One object that will not go stops only what must outlast it."""
    context, recorder = writer.context, writer.recorder
    records = recorder.records()
    retired = (each for each in records if each.retired and each.key not in spared)
    resources = {resource.record.key: resource for resource in observe(context, retired)}
    if not resources:
        return []
    current = {record.address: record for record in records if not record.retired}
    owned = {(context.types.named(each.type).object_kind, each.id) for each in current.values() if not each.external}
    context.outlook.doomed = {each.object_id for each in resources.values() if each.record.id and not is_retained(each)}
    held = {key: set(each.type.links.held_links(each)) for key, each in resources.items() if _is_live_link(each)}
    declared = declarers_of(resource_of(context, record) for record in current.values()) if held else {}

    def words(resource: Resource) -> tuple[str, str]:
        if is_retained(resource):
            return "leaving it", "left in the cloud"
        if resource.record.id in context.pinned:
            return "setting it aside", "set aside for its snapshots"
        return (
            ("deleting the old one", "old one deleted")
            if resource.record.address in current
            else ("deleting", "deleted")
        )

    going = (each for each in resources.values() if each.live is not None and each.object_id not in owned)
    works = (Work(each.record.address, each.record.owner, each.record.type, words(each)) for each in going)
    progress.ticker.expect(CLEAN_UP if current else "rollback" if writer.undoing else "", works)

    def keep_with_parts(kept: Resource) -> None:
        """One whose snapshot failed stays whole."""
        address = kept.record.address
        parts = [each for each in resources.values() if each.record.owner == address and address not in current]
        for part in parts:
            part.record.deletion_policy = "Retain"
            writer.note(part)
        context.outlook.doomed -= {each.object_id for each in (kept, *parts)}

    def remove(resource: Resource) -> None:
        record = resource.record
        resource.undoing = writer.undoing
        resource.siblings = [current[record.address]] if record.address in current else []
        try:
            with (
                progress.of(record.address, record.type, "delete", *words(resource)) as secrets,
                context.lock(record.key),
            ):
                secrets.append(record.properties)
                if not held.get(record.key, set()).isdisjoint(declared) and not is_retained(resource):
                    resource.type.links.cut(resource, held[record.key].difference(declared))
                elif not writer.remove(resource) and not is_retained(resource):
                    keep_with_parts(resource)
        except Failure:
            writer.stuck.add(resource.object_id)
            raise
        recorder.drop(record.key)

    def remove_remains(resource: Resource) -> None:
        resource.type.cascade.remove_remains(resource)
        recorder.drop(resource.record.key)

    def task_of(node: Any) -> Callable[[], None] | None:
        resource = resources.get(node)
        if resource is None:
            return None
        is_handed_on = bool(held.get(node)) and held[node].issubset(declared)
        if resource.live is None and resource.type.cascade.has_remains(resource):
            return partial(remove_remains, resource)
        if resource.live is None or resource.object_id in owned or is_handed_on:
            recorder.drop(node)
            return None
        return partial(remove, resource)

    failures = run_in_order(cleanup_graph(list(resources.values())), task_of, context.cloud.cancelled)
    return [progress.failure_of(error) for _, error in failures]
