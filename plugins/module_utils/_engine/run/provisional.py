"""A plan that was made before another stack's run, and so lacks values that this run gives.

Its digest ends in a mark for each such value. With those, a later call can make the same plan again.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..cloud.kinds import KINDS
from ..errors import HearthError
from ..model.context import Context
from ..plan.goal import Goal
from ..template.placeholders import MARK_LENGTH, Path, mark_of, open_paths, with_placeholders
from ..values import KNOWN_LATER
from .messages import some
from .request import Console
from .session import Session


def _paths(goal: Goal, context: Context) -> list[Path]:
    bundle = goal.bundle
    return open_paths(bundle.parameters, bundle.secret_parameters) if bundle and context.foresight.previews else []


def _names(paths: list[Path]) -> str:
    return some(sorted({str(path[0]) for path in paths}))


def refuse_placeholders(*parameters: Mapping[str, Any]) -> None:
    if paths := open_paths(*parameters):
        raise HearthError(
            f"Nothing was changed, since these parameters hold '{KNOWN_LATER}', which comes from the preview of "
            f"another stack: {_names(paths)}. Deploy that stack first, and pass on the outputs of its run."
        )


def marks_of(goal: Goal, context: Context) -> str:
    return "".join(sorted({*(mark_of(*path) for path in _paths(goal, context)), *context.foresight.awaited}))


def notes_of(goal: Goal, context: Context) -> list[str]:
    paths, kinds = _paths(goal, context), sorted(set(context.foresight.awaited.values()))
    lacking = [f"the parameters {_names(paths)}"] if paths else []
    lacking += [f"the {KINDS[kind].title} that it names" for kind in kinds]
    if not lacking:
        return []
    return [f"The plan waits for another stack's run to learn {', and '.join(lacking)}. Its own run may do less."]


def as_previewed(session: Session, goal: Goal, marks: str) -> tuple[Session, Goal]:
    """The same task, without the values that the marks stand for."""
    each = frozenset(marks[start : start + MARK_LENGTH] for start in range(0, len(marks), MARK_LENGTH))
    if bundle := goal.bundle:
        plain, secret = (with_placeholders(given, each) for given in (bundle.parameters, bundle.secret_parameters))
        goal = replace(goal, bundle=replace(bundle, parameters=plain, secret_parameters=secret))
    request = replace(session.request, check_mode=True, coming=each)
    return replace(session, request=request, console=Console(cancelled=session.console.cancelled)), goal
