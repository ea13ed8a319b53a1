"""What a plan shows of its batches and pauses."""

from __future__ import annotations

from ..plan.steps import Plan
from .changes import Preview, ShownBatch
from .render_folding import some_of

_LISTED = 8


def describe_schedule(plan: Plan, preview: Preview) -> None:
    schedule = plan.schedule
    if schedule is None:
        return
    preview.batches = [ShownBatch(batch.group, batch.servers, batch.leaves) for batch in schedule.batches]
    stops = [pause for pause in schedule.pauses[schedule.passed :] if pause.stops]
    preview.pauses = len(stops)
    ended = schedule.pauses[schedule.reached - 1].batch if schedule.reached else 0
    left = list(enumerate(schedule.batches, 1))[ended:]
    for number, batch in left[:_LISTED]:
        fate = ", to be drained, and deleted after the commit" if batch.leaves else ""
        preview.notes.append(f"Batch {number} of {len(schedule.batches)}: {some_of(batch.servers)}{fate}.")
    if rest := [len(batch.servers) for _, batch in left[_LISTED:]]:
        preview.notes.append(f"Then {len(rest)} more, of at most {max(rest)}. The result `batches` lists all.")
    if hooks := [f"{pause.hook} of {pause.address}" for pause in stops if pause.hook]:
        preview.notes.append(f"Hooks: {some_of(hooks)}.")
    if remote := [address for pause in stops for address in pause.deployments]:
        preview.notes.append(f"Over SSH: {some_of(remote)}.")
    if leaving := [plan.observed[key] for pause in stops for key in pause.leaving if key in plan.observed]:
        addresses = [each.record.address for each in leaving]
        preview.notes.append(f"Over SSH, before the commit: the DELETE action of {some_of(addresses)}.")
    if stops:
        preview.notes.append(f"The run pauses {'once' if len(stops) == 1 else f'{len(stops)} times'}.")
