"""The digest by which a plan is approved: a hash of the whole, then a short one of each part, to tell what differs."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, replace
from typing import Any

from ..plan.steps import Plan
from ..template.placeholders import MARK_LENGTH
from .changes import Change

_WHOLE, _PART = 32, 4
_PARTS = {
    "stack": "it was made for another stack, or before this one existed",
    "revision": "the stack has had another run since",
    "files": "the template or an environment differs",
    "parameters": "a parameter differs",
    "ids": "a name stands for another object, such as an image that was uploaded anew",
    "changes": "the changes differ, through the options or through the state of the cloud",
}
DIGEST_LENGTH = _WHOLE + _PART * len(_PARTS)
"""That of a provisional plan is followed by its marks."""


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()


def plan_digest(plan: Plan, changes: list[Change], salt: str, revision: int) -> str:
    bundle = plan.goal.bundle
    inputs = ["", ""]
    if bundle:
        inputs = [
            replace(bundle, parameters={}, secret_parameters={}).digest(),
            replace(bundle, template="", environments=(), files={}, links={}).digest(),
        ]
    if plan.expansion and plan.expansion.has_secrets:
        # A new stack has no salt of its own yet, so guessing is made slow as well.
        inputs = [hashlib.scrypt(each.encode(), salt=salt.encode(), n=2**14, r=8, p=1).hex() for each in inputs]
    members = {name: each.members for name, each in plan.groups.items()}
    # Pauses are left out: a plan that was made without the user's checks approves a run with them.
    batches = (
        [batch.servers for batch in plan.schedule.batches if not batch.leaves]
        if plan.schedule and plan.goal.serial
        else []
    )
    facts = {
        "stack": salt,
        "revision": revision,
        "files": inputs[0],
        "parameters": inputs[1],
        "ids": {step.address: step.lookups for step in plan.acting() if step.lookups}
        | {f"@{step.address}": step.restore.snapshot_id for step in plan.acting() if step.restore},
        "changes": [[asdict(change) for change in changes], members, *batches],
    }
    return _hash(facts)[:_WHOLE] + "".join(
        _hash([salt if part != "stack" else "", facts[part]])[:_PART] for part in _PARTS
    )


def what_differs(approved: str, digest: str) -> str:
    if any(len(each) < DIGEST_LENGTH or (len(each) - DIGEST_LENGTH) % MARK_LENGTH for each in (approved, digest)):
        return "The digest was not copied whole, or is of another module or release, or the stack has changed"
    starts = range(_WHOLE, DIGEST_LENGTH, _PART)
    found = [
        part for part, at in zip(_PARTS, starts, strict=True) if approved[at : at + _PART] != digest[at : at + _PART]
    ]
    # What differs in its own right makes the rest differ too.
    causes = (["stack"], ["revision", "files", "parameters"], ["changes"], ["ids"])
    found = next(filter(None, ([part for part in parts if part in found] for parts in causes)), [])
    words = "; ".join(_PARTS[part] for part in found) or "the digest was not copied right"
    return words[0].upper() + words[1:]
