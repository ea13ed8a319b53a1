"""The times at which an alarm is judged. Outside them it keeps its last state, and Aodh calls nobody."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from ...cloud.endpoint import Body
from ...model.schema import Invalid, Prop
from ...template.custom_constraints import LOCAL, holds
from ...values import is_known, reveal


def _as_stored(windows: list[Body]) -> list[Body]:
    def filled_in(each: Body) -> Body:
        default = f"Time constraint at {each['start']} lasting for {each['duration']} seconds"
        return each | {"description": each.get("description") or default, "timezone": each.get("timezone") or ""}

    return list(map(filled_in, windows))


_FIELDS = {
    "name": Prop(required=True),
    "start": Prop(required=True, minimum=1),
    "duration": Prop("integer", required=True, minimum=0),
    "timezone": Prop(),
    "description": Prop(),
}
PROP = Prop("list", "update", default=[], item=Prop("map", fields=_FIELDS), canonical=_as_stored)


def check(given: Any) -> None:
    windows = reveal(given) if is_known(given) else []
    for index, window in enumerate(windows):
        for key, constraint in (("start", "cron_expression"), ("timezone", "timezone")):
            if not holds(constraint, window[key] or ""):
                message = f"property time_constraints[{index}].{key} must be {LOCAL[constraint][0]}"
                raise Invalid(message, "time_constraints")
    if len({window["name"] for window in windows}) < len(windows):
        raise Invalid("property time_constraints has a name twice", "time_constraints")


def allow(windows: list[Body], now: datetime) -> bool:
    """Not in a window's first minute: until Aodh's next round, the state is that of the window before."""
    moments = (now, now - timedelta(minutes=1))
    return not windows or all(any(_is_open(window, moment) for window in windows) for moment in moments)


def _is_open(window: Body, now: datetime) -> bool:
    from croniter import croniter

    local = now.astimezone(ZoneInfo(window["timezone"]) if window["timezone"] else UTC)
    opened: datetime = croniter(window["start"], local).get_prev(datetime)
    # Aodh counts the whole minute in which a window opens.
    return now - opened <= timedelta(seconds=max(window["duration"], 60))
