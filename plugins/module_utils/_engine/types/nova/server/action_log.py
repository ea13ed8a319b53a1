"""Nova's log of a server's actions. Nova accepts many calls with 202 and fails them later, and only this log tells.

Policy may hide the log, and before Queens it records no attach and no detach.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ....cloud.call_errors import CloudError
from ....cloud.endpoint import Body
from ....errors import HearthError
from ....model.context import Context

_OUTAGES_OF_PATIENCE = 3
"""For a detach that the log does not show. libvirt gives up on one after about three minutes."""


class ActionLog:
    def __init__(self, context: Context, server: str) -> None:
        self._context, self._server = context, server

    def _get(self, path: str, key: str) -> Any:
        url = f"{self._context.servers.url(self._server)}/os-instance-actions{path}"
        try:
            return self._context.cloud.compute.get(url)[key]
        except CloudError as error:
            if error.status == 403:
                return None
            raise

    def _actions(self) -> list[Body]:
        return list(self._get("", "instanceActions") or ())

    def _since(self, earlier: set[str], name: str) -> list[Body]:
        return [each for each in self._actions() if each["action"] == name and each["request_id"] not in earlier]

    def requests(self) -> set[str]:
        return {action["request_id"] for action in self._actions()}

    def failure_since(self, earlier: set[str], name: str) -> str | None:
        return self._failure(self._since(earlier, name))

    def _failure(self, actions: list[Body]) -> str | None:
        action = next((each for each in actions if each.get("message")), None)
        if action is None:
            return None
        events = (self._get(f"/{action['request_id']}", "instanceAction") or {}).get("events", [])
        reasons = [event.get("details") or event["event"] for event in events if event.get("result") == "Error"]
        words = "; ".join([action["message"], *reasons])
        return f"Nova failed {action['action']}: {words} (request {action['request_id']})"

    def await_detach(self, earlier: set[str], name: str, what: str, is_done: Callable[[str, float], bool]) -> None:
        """Waits for as long as the detach may still succeed. `is_done` waits too, for some seconds each time.

        No list holds the logs of many servers, so this one is read only when the detach takes long.
        """
        pace, began = self._context.cloud.pace, time.monotonic()
        patience = _OUTAGES_OF_PATIENCE * pace.outage
        while not is_done(f"server {self._server} to let go of {what}", pace.slowest_poll):
            actions = self._since(earlier, name)
            if failure := self._failure(actions):
                raise HearthError(failure)
            if not actions and time.monotonic() - began > patience:
                raise HearthError(
                    f"Nova accepted the detach of {what}, but has not carried it out in {patience:g} seconds, "
                    f"and shows no record of it"
                )

    def await_detaches(self) -> None:
        """A detach that an earlier run asked for may still be under way, and shows in no task state."""
        recent = [action for action in self._actions() if action["action"].startswith("detach_")][:8]
        for action in recent:
            for _ in self._context.waiter.rounds(
                f"a detach from server {self._server}", self._context.cloud.pace.outage
            ):
                detail = self._get(f"/{action['request_id']}", "instanceAction")
                if detail is None or detail.get("message"):
                    break
                if (events := detail.get("events")) and all(event.get("finish_time") for event in events):
                    break
