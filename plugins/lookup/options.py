# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: options
short_description: The options of a module, from the variables that start with hearth_
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - This is how the roles read their variables. Each C(hearth_NAME) becomes the option C(NAME), and each
    C(hearth_parameter_NAME) a template parameter.
  - A blank value is unset, except in C(hearth_plan_digest). Lists and dicts may be given as text, as an AWX survey does.
  - Relative paths start from C(hearth_directory) if that is set. Otherwise they are found as the calling play or role
    would find them.
  - It warns of a C(hearth_) variable that no role knows and that is close to one that a role takes.
  - With C(hearth_verify), C(finalize) is false. With tasks for batches or hooks, C(pause) includes those.
  - For the module C(stack), the stack's digest in C(hearth_plans) goes before C(hearth_plan_digest).
options:
  _terms:
    description:
      - A module of this collection, by its short name.
      - V(autoscale) gives those of C(stack_scale) with C(alarms), and without the ones that name a size or a policy.
      - V(common) gives the options that all modules share.
      - V(dest) gives the paths of the files C(template) and C(import) for C(hearth_dest).
      - V(plans) gives C(hearth_plans) as a dict, with each plan's text as it is.
      - V(verify) gives C(tasks), the path of C(hearth_verify), and the booleans C(rollback) and C(finalize). It also gives
        the paths C(before_batch), C(after_batch), C(after_rollback) and C(on_hook), and in C(attends) the pauses that they are for.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Read a stack with the connection that the roles use
  hearth.openstack.stack_info:
    name: shop
  module_defaults:
    hearth.openstack.stack_info: "{{ lookup('hearth.openstack.options', 'common') }}"
"""

RETURN = r"""
_raw:
  description: For each term, the options that are set.
  type: list
  elements: dict
"""

import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError, AnsibleLookupError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..module_utils._engine.ansible_io.specs import COMMON, SPECS, Options, Spec, plain
from ..module_utils._engine.ansible_io.variables import PARAMETER_PREFIX, PREFIX, is_blank, options_from
from ..module_utils._engine.errors import HearthError, did_you_mean
from ..plugin_utils.plans import approving_digest, published_plans
from ..plugin_utils.spelling import misspelt
from ..plugin_utils.ssh_options import chosen_way

_VERIFY: Spec = {"verify": {"type": "str"}, "rollback": {"type": "bool"}, "finalize": {"type": "bool"}}
_TASK_FILES = ("verify", "before_batch", "after_batch", "after_rollback", "on_hook")
_PAUSE_FOR = {"before_batch": "batches", "after_batch": "batches", "on_hook": "hooks"}
_CHOSEN_BY_ALARMS = ("group", "count", "remove", "policy", "alarms")
_OF_ROLES = SPECS | {
    "autoscale": {name: option for name, option in SPECS["stack_scale"].items() if name not in _CHOSEN_BY_ALARMS}
}
_TERMS = _OF_ROLES | {"common": COMMON, "verify": _VERIFY}
_INPUTS = ("template", "environment", "base_template", "base_environment", "search_path")
_MODULE_PATHS = ("state_store", "target_state_store", "ca_cert", "client_cert", "client_key", "sdk_log_path")
_OWN_ROLES = Path(__file__).resolve().parents[2] / "roles"


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **kwargs: Any) -> list[Options]:
        # Every role begins by asking for its module's options.
        for sentence in misspelt(variables) if _OF_ROLES.keys() & terms else ():
            Display().warning(sentence)
        try:
            return [self._for_term(term, variables) for term in terms]
        except HearthError as error:
            raise AnsibleLookupError(str(error)) from None

    def _for_term(self, term: str, variables: dict[str, Any]) -> Options:
        if term == "plans":
            return published_plans(variables, self._templar.template)
        if term == "dest":
            return self._dest(self._values({"dest": {}}, variables))
        if term not in _TERMS:
            raise HearthError(f"hearth.openstack has no module '{term}'.{did_you_mean(term, _TERMS)}")
        spec = _TERMS[term]
        values = self._values(spec, variables)
        options = options_from(values, spec)
        if term == "autoscale":
            options["alarms"] = True
        chosen_way(values.get("hearth_host_keys"))
        if term == "stack" and (plans := published_plans(variables, self._templar.template)):
            options["plan_digest"] = approving_digest(plans, str(options.get("name")), options.get("plan_digest"))
        directory = None if is_blank(values.get("hearth_directory")) else str(values["hearth_directory"])
        folders = [os.path.abspath(os.path.expanduser(directory))] if directory else self._folders(variables)

        # Read now, so that a wrong path or broken YAML stops the role before it changes anything.
        given = [name for name in _TASK_FILES if "finalize" in spec and not is_blank(values.get(PREFIX + name))]
        files = {name: self._tasks(PREFIX + name, str(values[PREFIX + name]).strip(), folders) for name in given}
        attends = sorted({_PAUSE_FOR[name] for name in files if name in _PAUSE_FOR})
        if term == "verify":
            paths = {"tasks" if name == "verify" else name: files.get(name) for name in _TASK_FILES}
            flags = {name: boolean(options.get(name, True)) for name in ("rollback", "finalize")}
            return paths | flags | {"attends": attends}
        if "verify" in files:
            options["finalize"] = False
        if attends:
            options["pause"] = [*options.get("pause", ()), *attends]
        if not boolean(options.get("remote_src", False), strict=False):
            options |= {name: self._found(options[name], folders) for name in _INPUTS if name in options}
        if directory:
            options |= {name: _under(folders[0], options[name]) for name in _MODULE_PATHS if name in options}
        return options

    def _dest(self, values: dict[str, Any]) -> Options:
        given = str(values["hearth_dest"]).strip()
        start = self._loader.get_basedir() if is_blank(values.get("hearth_directory")) else values["hearth_directory"]
        path = Path(str(start)).expanduser().absolute() / Path(given).expanduser()
        if given.endswith("/") or path.is_dir() or not (path.suffix or path.exists()):
            return {"template": str(path / "template.yaml"), "import": str(path / "import.yml")}
        return {"template": str(path), "import": str(path.with_suffix(".import.yml"))}

    def _values(self, spec: Spec, variables: dict[str, Any]) -> dict[str, Any]:
        wanted = {PREFIX + name for name in (*spec, "directory", "host_keys", *_TASK_FILES)}
        names = [
            name for name in variables if name in wanted or (name.startswith(PARAMETER_PREFIX) and "parameters" in spec)
        ]
        values = plain(self._templar.template({name: variables[name] for name in names}))
        # Before ansible-core 2.19, `omit` is a string.
        return {name: value for name, value in values.items() if not str(value).startswith("__omit_place_holder__")}

    def _folders(self, variables: dict[str, Any]) -> list[str]:
        """Without the collection's own roles, whose main.yml a user's file of that name must not be taken for."""
        folders = [*variables.get("ansible_search_path", ()), self._loader.get_basedir()]
        return [str(folder) for folder in folders if not Path(folder).resolve().is_relative_to(_OWN_ROLES)]

    def _found(self, path: Any, folders: list[str], subfolder: str = "files") -> Any:
        if isinstance(path, list):
            return [self._found(item, folders) for item in path]
        places = [_under(os.path.join(folder, inner), path) for folder in folders for inner in (subfolder, "")]
        return next((place for place in places if os.path.exists(place)), os.path.expanduser(places[-1]))

    def _tasks(self, variable: str, path: str, folders: list[str]) -> str:
        found: str = self._found(path, folders, "tasks")
        if not os.path.isfile(found):
            raise HearthError(f"{variable}: {found} does not exist.")
        try:
            tasks = self._loader.load_from_file(found)
        except AnsibleError as error:
            raise HearthError(f"{variable}: {found} cannot be read: {error}") from None
        if not isinstance(tasks, list):
            raise HearthError(f"{variable}: {found} must hold a list of tasks.")
        return found


def _under(folder: str, path: object) -> str:
    return str(path) if "://" in str(path) or str(path).startswith("~") else os.path.join(folder, str(path))
