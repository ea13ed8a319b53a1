"""Keeps a config off the controller, whatever the inventory says of its server."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        if self._connection.transport == "local":
            message = "its ansible_connection is local, and no config may run on the controller"
            return result | {"failed": True, "msg": message}
        # Its name is random, so it also shows a connection that leads back here.
        arguments = self._task.args | {"controller_folder": constants.DEFAULT_LOCAL_TMP}
        try:
            result |= self._execute_module("hearth.openstack.run_configs", arguments, task_vars=task_vars)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result
