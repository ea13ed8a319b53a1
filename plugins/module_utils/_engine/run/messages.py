"""What a failed run tells its user: what failed, what was undone, what was not, and what to do next."""

from __future__ import annotations

from collections.abc import Mapping

from ..cloud.call_errors import Interrupted, TimedOut
from ..plan.incoming import not_given_back
from ..plan.observing import exists
from ..plan.steps import Plan, is_retained
from ..preview.changes import Preview
from ..state.records import Record
from ..text import printable
from ..values import scrub
from .progress import Failure

_FAILURES_SHOWN = 5
_ADDRESSES_SHOWN = 12

NOT_ROLLED_BACK = "Nothing was rolled back. Run the task again to go on, or stack_rollback to undo it."
FINISHES = (
    "This task has committed its revision already, so it only finishes the clean-up. Run it again to repeat the change."
)


def some(addresses: list[str]) -> str:
    more = f" and {len(addresses) - _ADDRESSES_SHOWN} more" if len(addresses) > _ADDRESSES_SHOWN else ""
    return (printable(", ".join(addresses[:_ADDRESSES_SHOWN])) or "nothing") + more


def causes(failures: list[Failure]) -> list[Failure]:
    """Steps that merely gave up because of another's failure explain nothing."""
    return [each for each in failures if not isinstance(each.cause, Interrupted)] or failures[:1]


def what_failed(failures: list[Failure]) -> str:
    real = causes(failures)
    more = f" And {len(real) - _FAILURES_SHOWN} more failed." if len(real) > _FAILURES_SHOWN else ""
    late = " The option timeout sets how long a run may take." * any(isinstance(each.cause, TimedOut) for each in real)
    return " ".join(each.message for each in real[:_FAILURES_SHOWN]) + more + late


def awaits_commit(done: Mapping[str, str]) -> str:
    verbs = {"create": "created", "replace": "replaced", "rebuild": "rebuilt", "update": "updated"}
    verbs["import"] = "imported"
    by_verb = {verb: [address for address in done if done[address] == action] for action, verb in verbs.items()}
    did = "; ".join(f"{verb} {some(addresses)}" for verb, addresses in by_verb.items() if addresses)
    return (
        f"A run waits for its commit (finalize: false).{f' It has {did}.' if did else ''} "
        f"The same task or state: finalized commits it, and stack_rollback undoes it."
    )


def _retained(plan: Plan) -> list[Record]:
    return [each.record for each in plan.leaving() if exists(each) and is_retained(each) and not each.record.external]


def not_undone(plan: Plan) -> list[str]:
    """A sentence for each way in which an undo leaves the cloud other than it was."""
    new = (step for step in plan.acting() if step.is_new and not step.type.links.is_link and not step.owner)
    left = {record.key: f"{record.address} ({record.id})" for record in _retained(plan) if not record.committed}
    lists = {
        "Made again under a new id": [step.address for step in new],
        "Retained by deletion_policy": [words for key, words in left.items() if key not in plan.released],
        "Left in the cloud, as something still needs it": [
            words for key, words in left.items() if key in plan.released
        ],
    }
    sentences = [*plan.not_undone(), *not_given_back(plan)]
    sentences += [*(f"{title}: {some(items)}." for title, items in lists.items() if items)]
    return [scrub(sentence, foreign=False) for sentence in sentences]


def rolled_back(plan: Plan, preview: Preview, revision: int) -> str:
    sentences = [f"Rolled back: {some([change.address for change in preview.changes])}."]
    if back := [each.address for each in _retained(plan) if each.incoming and not each.owner]:
        sentences.append(f"Given back, and not deleted: {some(back)}.")
    rest = not_undone(plan)
    if revision:
        sentences.append(f"The stack is back at revision {revision}{', except for this:' if rest else '.'}")
    elif not _retained(plan):
        sentences.append("Nothing of the stack is left.")
    return " ".join([*sentences, *rest, "Remove the cause and run again."])


def left_alone(plan: Plan) -> str | None:
    """The failure of a run that did all the rest."""
    if lost := [step.address for step in plan.steps.values() if step.missing and step.obstacle]:
        return f"Everything is restored except {some(lost)}. Remove the cause, then deploy to create what is missing."
    faulty = [step for step in plan.steps.values() if step.fault]
    if not faulty:
        return None
    means = "server_replace" if faulty[0].type.machine else "the option replace"
    listed = [f"{step.address} ({step.type.name}) was left alone: {step.fault}." for step in faulty[:_FAILURES_SHOWN]]
    if rest := [step.address for step in faulty[_FAILURES_SHOWN:]]:
        listed.append(f"These were also left alone: {some(rest)}.")
    return f"{' '.join(listed)} Everything else matches the template. Repair it, or replace it with {means}."
