"""The digest by which a plan is approved."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict

from .changes import Preview
from .steps import Plan


def plan_digest(plan: Plan, preview: Preview, salt: str, revision: int) -> str:
    bundle = plan.goal.bundle.digest() if plan.goal.bundle else ""
    if plan.expansion and plan.expansion.has_secrets:
        # A new stack has no salt of its own yet, so guessing is made slow as well.
        bundle = hashlib.scrypt(bundle.encode(), salt=salt.encode(), n=2**14, r=8, p=1).hex()
    facts = {
        "stack": salt,
        "revision": revision,
        "bundle": bundle,
        "changes": [asdict(change) for change in preview.changes],
        "ids": {step.address: step.lookups for step in plan.acting() if step.lookups},
        "members": {address: group.members for address, group in plan.groups.items()},
    }
    return hashlib.sha256(json.dumps(facts, default=str).encode()).hexdigest()[:32]
