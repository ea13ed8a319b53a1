"""The controller's half of every module: reads the user's files, seals what may be secret and shows progress."""

from __future__ import annotations

import atexit
import contextlib
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.parsing.vault import is_encrypted
from ansible.plugins.action import ActionBase
from ansible.utils.color import stringc
from ansible.utils.display import Display

from ..module_utils._engine.ansible_io.failures import failure
from ..module_utils._engine.ansible_io.job import SealedInputs, absolute, gather_bundles
from ..module_utils._engine.ansible_io.specs import RESERVED, SEALED, SENSITIVE, validated
from ..module_utils._engine.errors import HearthError
from ..module_utils._engine.text import printable_lines
from ..plugin_utils import last_words
from ..plugin_utils.previews import Previews
from ..plugin_utils.relay import relayed, tied_to_ansible

display = Display()
# Only the main process runs this at its exit. It loads an action by the task's own name, hence the other files here.
# A redirect would not do: the task would get the module_defaults of `stack`.
atexit.register(last_words.tell, constants.DEFAULT_LOCAL_TMP, display.display)


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        module = self._task.action.rpartition(".")[2]
        try:
            options = validated(module, self._task.args)
            bundles = None if options.get("remote_src") else gather_bundles(options, self._find, self._read)
        except (HearthError, ImportError) as error:
            refusal = failure(error)
            return result | refusal | {"msg": printable_lines(refusal["msg"])}

        given = {name: value for name, value in options.items() if value is not None}
        sealed = {key: given.pop(key) for key in (*SENSITIVE, *RESERVED) if key in given}
        inputs = SealedInputs(sealed, bundles, palette=_palette())
        previews, is_preview = Previews(constants.DEFAULT_LOCAL_TMP), self._task.check_mode or module == "stack_diff"
        inputs.coming = previews.coming(but=options.get("name")) if is_preview else []
        inputs.options |= self._job(task_vars or {})
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        with contextlib.ExitStack() as on_exit:
            if not in_background:
                on_exit.callback(lambda: self._remove_tmp_path(self._connection._shell.tmpdir))
                # Only the modules that change a stack take a digest.
                if "plan_digest" in options and not (self._task.check_mode or self._task.no_log):
                    path = on_exit.enter_context(last_words.awaited(constants.DEFAULT_LOCAL_TMP, options["name"]))
                    inputs.last_words_file = path if self._connection.transport == "local" else None
                if self._connection.transport == "local":
                    inputs.progress_file = on_exit.enter_context(relayed(constants.DEFAULT_LOCAL_TMP, self._show))
                else:
                    on_exit.enter_context(tied_to_ansible())
            arguments = given | {SEALED: inputs.seal()}
            result |= self._execute_module(
                f"hearth.openstack.{module}", arguments, task_vars=task_vars, wrap_async=in_background
            )
        previews.note(result, is_preview=is_preview, ends_stack=options.get("state") in ("absent", "abandoned"))
        if module == "stack_diff" and "diff" in result:
            # Ansible itself prints a diff only for a task that changed something.
            self._show(result.pop("diff")["prepared"])
        if options.get("view") and result.get("report"):
            self._show(result["report"])
        return result

    def _job(self, variables: dict[str, Any]) -> dict[str, str]:
        """AWX gives every job these variables."""
        number, user = (self._templar.template(variables.get(name, "")) for name in ("awx_job_id", "awx_user_name"))
        return {"job": f"AWX job {number}" + (f" of {user}" if user else "")} if number else {}

    def _show(self, text: str) -> None:
        if not self._task.no_log:
            display.display(text)

    def _find(self, path: str) -> str:
        try:
            return absolute(self._find_needle("files", path))
        except AnsibleError:
            if path.startswith(("/", "~")):
                raise HearthError(f"{path} does not exist on the controller.") from None
            folders = dict.fromkeys([*self._task.get_search_path(), self._loader.get_basedir()])
            raise HearthError(
                f"{path} does not exist on the controller: looked in {', '.join(folders)}, and in files/ there."
            ) from None

    def _read(self, path: str) -> bytes:
        content = Path(path).read_bytes()
        if not is_encrypted(content):
            return content
        try:
            # The loader's public way to a vaulted file's bytes would write them to disk.
            return bytes(self._loader._vault.decrypt(content))
        except AnsibleError:
            raise HearthError(
                f"{path} is encrypted with Ansible Vault, and no vault password that was given opens it."
            ) from None


def _palette() -> dict[str, str]:
    colours = {
        "add": constants.COLOR_DIFF_ADD,
        "remove": constants.COLOR_DIFF_REMOVE,
        "change": constants.COLOR_CHANGED,
        "note": constants.COLOR_DIFF_LINES,
    }
    palette = {kind: stringc("{}", colour) for kind, colour in colours.items()}
    return {} if palette["add"] == "{}" else palette
