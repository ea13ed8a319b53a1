# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: host_keys
short_description: The SSH variables that hosts need for hearth_host_keys
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - This is how the roles apply C(hearth_host_keys). If that is unset, the hosts keep the C(host_keys) that the inventory
    P(hearth.openstack.stacks#inventory) gave them.
options:
  _terms:
    description: Lists of hosts from the filter P(hearth.openstack.hosts#filter), which are in the inventory already.
    type: list
    elements: list
    required: true
  console_keys:
    description: The result C(host_keys) of M(hearth.openstack.stack_host_keys).
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: See which hosts lack SSH options
  ansible.builtin.debug:
    msg: "{{ lookup('hearth.openstack.host_keys', shop | hearth.openstack.hosts).hosts | map(attribute='name') }}"
"""

RETURN = r"""
_raw:
  description: For each term, the C(way) that applies, and in C(hosts) the C(name) and C(variables) of each that lacks them.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._engine.ansible_io.specs import plain
from ..module_utils._engine.errors import HearthError
from ..plugin_utils.ssh_options import VARIABLES, chosen_way, options_for, variables_with, way_in


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: dict[str, Any], **kwargs: Any) -> list[dict[str, Any]]:
        self.set_options(direct=kwargs)
        try:
            return [self._for_hosts(plain(hosts), variables) for hosts in terms]
        except HearthError as error:
            raise AnsibleLookupError(str(error)) from None

    def _for_hosts(self, hosts: list[dict[str, Any]], variables: dict[str, Any]) -> dict[str, Any]:
        play = plain(self._templar.template({name: variables.get(name) for name in (*VARIABLES, "hearth_host_keys")}))
        current = {}
        for host in hosts:
            known = variables["hostvars"][host["name"]]
            current[host["name"]] = {name: known.get(name, play[name]) for name in VARIABLES}
        # A server that the run has added follows the first of its stack.
        elders = variables["groups"].get(hosts[0]["groups"][0], [])[:1] if hosts else []
        arguments = [each[VARIABLES[0]] for each in current.values()]
        arguments += [variables["hostvars"][name].get(VARIABLES[0]) for name in elders]
        inherited = sorted(filter(None, map(way_in, arguments)))
        way = chosen_way(play["hearth_host_keys"]) or (inherited[-1] if inherited else "by_address")
        if way == "by_address" and not inherited:
            return {"way": way, "hosts": []}
        keys, lacking = self.get_option("console_keys"), []
        for host in hosts:
            options = options_for(way, host["host_key_alias"], keys.get(host["hearth"]["id"], ()))
            wanted = variables_with(options, current[host["name"]].get)
            if wanted != current[host["name"]]:
                lacking.append({"name": host["name"], "variables": wanted})
        return {"way": way, "hosts": lacking}
