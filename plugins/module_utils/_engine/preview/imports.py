"""How a plan shows objects that come under the stack, and those that go back or have been taken."""

from __future__ import annotations

from ..model.resource import Resource
from ..plan.addresses import is_within
from ..plan.incoming import goes_back
from ..plan.steps import Plan, Step
from ..plan.unstated import taken_on_trust
from ..state.records import Record
from ..values import MASK, is_secret
from .changes import Change


def _whence(resource: Resource) -> str:
    record = resource.record
    if record.incoming and record.incoming.stack:
        return f"from the stack '{record.incoming.stack}'"
    return (
        "as the cloud has it" if resource.type.importer.found_by_ends else MASK if is_secret(record.id) else resource.id
    )


def with_import(step: Step, parts: list[Step], change: Change | None) -> Change | None:
    """The step's change, as an import if its object is one."""
    record = step.resource.record
    if record.incoming is None:
        if change and (old := next((each for each in step.displaced if each.record.incoming), None)):
            change.reason = f"imported first, {_whence(old)}; {change.reason}" if not record.external else change.reason
        elif change is None and any(part.resource.record.incoming for part in parts):
            return Change(step.address, step.type.name, "import", "takes over a link that the cloud has")
        return change
    if change is None:
        after = [address for address in step.depends_on if not is_within(address, step.address)]
        change = Change(step.address, step.type.name, "import", after=after)
    brought = [part.address.rpartition("@")[2] for part in parts if part.resource.record.incoming]
    unchecked = " and ".join(record.incoming.unchecked)
    reasons = [
        _whence(step.resource) + (f", with its {', '.join(brought)}" if brought else ""),
        "" if step.previous else change.reason,
        f"the cloud does not show its {unchecked}, so the template is trusted" if unchecked else "",
    ]
    change.action, change.reason = "import", "; ".join(filter(None, reasons))
    return change


def why_forgotten(plan: Plan, record: Record) -> str | None:
    if record.given_to:
        return f"only forgotten: the stack '{record.given_to}' has taken it"
    if not goes_back(plan, record):
        return None
    if record.incoming is None:
        return "only forgotten: it was imported, and stays in the cloud"
    giver = record.incoming.stack if record.incoming.is_awaited else ""
    return "only given back" + (f" to the stack '{giver}'" if giver else ", as it was")


def import_notes(plan: Plan) -> list[str]:
    return [
        f"{step.address} was imported without its {' and '.join(names)}, which the cloud does not show. The template "
        f"is taken to say what it has. To apply a new value, name {step.address} in the option replace."
        for step in plan.steps.values()
        if not step.resource.record.incoming and (names := taken_on_trust(step.resource))
    ]
