"""What each `state` of the module `stack` asks of the engine."""

from __future__ import annotations

from functools import partial

from ..operations.delete import delete
from ..operations.deploy import deploy
from ..operations.finalize import finalize
from ..operations.suspend import resume, suspend
from .job import Job, Result
from .outcomes import Operation, change_stack

BY_STATE: dict[str, Operation] = {
    "present": deploy,
    "absent": delete,
    "finalized": finalize,
    "abandoned": partial(delete, abandons=True),
    "suspended": suspend,
    "resumed": resume,
}


def stack(job: Job) -> Result:
    return change_stack(BY_STATE[job.options["state"]], job)
