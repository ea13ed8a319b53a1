"""Keeps a config off the controller, whatever the inventory says of its server, and lends Ansible to that server."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from ..plugin_utils.portable_ansible import least_python, packed

_MODULE = "hearth.openstack.run_configs"


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        if self._connection.transport == "local":
            message = "its ansible_connection is local, and no config may run on the controller"
            return result | {"failed": True, "msg": message}
        # Its name is random, so it also shows a connection that leads back here.
        arguments = self._task.args | {"controller_folder": constants.DEFAULT_LOCAL_TMP, "least_python": least_python()}
        try:
            answer = self._execute_module(_MODULE, arguments, task_vars=task_vars)
            if answer.get("wants_ansible"):
                answer = self._execute_module(_MODULE, arguments | {"archive": self._lend()}, task_vars=task_vars)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        answer.pop("wants_ansible", None)
        return {**result, **answer}

    def _lend(self) -> str:
        shell = self._connection._shell
        path: str = shell.join_path(shell.tmpdir or self._make_tmp_path(), "ansible.zip")
        self._transfer_file(str(packed(Path(constants.DEFAULT_LOCAL_TMP))), path)
        self._fixup_perms2((shell.tmpdir, path))
        return path
