# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: outputs
short_description: The outputs of a stack
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Reads the stack's state on the controller. It takes no lock. A stack that is not deployed is an error.
  - The connection and state options that are left out come from the roles' variables, such as C(hearth_cloud).
    It sees neither C(module_defaults) nor a task's C(environment).
  - An output comes back as it is. Put C(no_log) on a task that shows a secret one.
options:
  _terms:
    description: The stacks' names.
    type: list
    elements: str
    required: true
  previewed:
    description:
      - If an earlier task of this playbook has previewed the stack, give the outputs that it will have after that run.
      - Those that only the run will learn are the text C((known after the run)), which a preview takes as unknown.
      - By default true under C(--check) and in the role C(plan).
    type: bool
extends_documentation_fragment:
  - hearth.openstack.options
"""

EXAMPLES = r"""
- name: Deploy the application on the network of another stack
  hearth.openstack.stack:
    name: shop
    template: shop.yaml
    parameters:
      subnet: "{{ lookup('hearth.openstack.outputs', 'network').subnet }}"

- name: Show the outputs of a stack in another cloud
  ansible.builtin.debug:
    msg: "{{ lookup('hearth.openstack.outputs', 'network', cloud='production') }}"
"""

RETURN = r"""
_raw:
  description: For each stack, its outputs by name.
  type: list
  elements: dict
"""

from typing import Any

from ansible import constants
from ansible.errors import AnsibleLookupError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..module_utils._engine.ansible_io.dispatch import execute
from ..module_utils._engine.ansible_io.job import Job, Result
from ..module_utils._engine.ansible_io.specs import COMMON, Options, plain, validated
from ..module_utils._engine.errors import HearthError, did_you_mean
from ..module_utils._engine.operations.outputs import outputs_of
from ..plugin_utils.previews import Previews
from . import options as role_options

_PLAN_ROLE = "hearth.openstack.plan"
_MAIN_NAMES = {name: main for main, option in COMMON.items() for name in (main, *option.get("aliases", ()))}


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: dict[str, Any], **kwargs: Any) -> list[dict[str, Any]]:
        previewed = kwargs.pop("previewed", None)
        if previewed is None:
            previewed = variables.get("ansible_check_mode") or variables.get("ansible_role_name") == _PLAN_ROLE
        for name in kwargs.keys() - _MAIN_NAMES.keys():
            hint = did_you_mean(name, [*_MAIN_NAMES, "previewed"])
            raise AnsibleLookupError(f"The lookup hearth.openstack.outputs has no option '{name}'.{hint}")
        if not terms or not all(isinstance(term, str) and term for term in terms):
            raise AnsibleLookupError("The lookup hearth.openstack.outputs needs the name of a stack.")
        [common] = role_options.LookupModule(self._loader, self._templar).run(["common"], variables)
        common |= {_MAIN_NAMES[name]: value for name, value in plain(kwargs).items()}
        return [_read(common | {"name": term}, boolean(previewed)) for term in terms]


def _read(given: Options, previewed: bool) -> dict[str, Any]:
    def handler(job: Job) -> Result:
        find = Previews(constants.DEFAULT_LOCAL_TMP).outputs if previewed else lambda stack_id: None
        return {"outputs": outputs_of(job.access(), job.console, job.options["name"], find)}

    try:
        result = execute(handler, Job(validated("stack_info", given)))
    except HearthError as error:
        raise AnsibleLookupError(str(error)) from None
    for warning in result["warnings"]:
        Display().warning(warning)
    if result.get("failed"):
        raise AnsibleLookupError(result["msg"])
    return dict(result["outputs"])
