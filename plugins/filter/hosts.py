# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts
short_description: The servers of a module's result, as hosts
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Names and groups the servers as the inventory plugin P(hearth.openstack.stacks#inventory) does.
options:
  _input:
    description: The result of a module that changes a stack, or one stack of M(hearth.openstack.stack_info).
    type: dict
    required: true
  network:
    description: Take C(ansible_host) from the network of this name, where the server is on it.
    type: str
  floating:
    description: Prefer a floating IP to a fixed one.
    type: bool
    default: true
  host_keys:
    description: How SSH knows a server, as in the inventory.
    type: str
    choices: [by_address, by_server, console]
    default: by_address
    version_added: 1.1.0
  console_keys:
    description: For O(host_keys=console), the result C(host_keys) of M(hearth.openstack.stack_host_keys).
    type: dict
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Add the shop's servers to the inventory
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.groups }}"
    ansible_host: "{{ item.ansible_host }}"
    ansible_ssh_common_args: "{{ item.ssh_options }}"
  loop: "{{ shop | hearth.openstack.hosts(host_keys='by_server') }}"
"""

RETURN = r"""
_value:
  description:
    - For each server its C(name), C(groups), C(ansible_host), this run's C(action), and its facts in C(hearth).
    - C(host_key_alias) is a name for SSH's C(HostKeyAlias) that changes when the server is replaced or rebuilt.
    - C(ssh_options) has the arguments of SSH for O(host_keys).
  type: list
  elements: dict
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..plugin_utils.hosts import hosts_of
from ..plugin_utils.ssh_options import options_for


def hosts(
    result: Mapping[str, Any],
    network: str | None = None,
    floating: bool = True,
    host_keys: str = "by_address",
    console_keys: Mapping[str, list[str]] | None = None,
) -> list[dict[str, Any]]:
    if not result.get("servers"):
        return []
    found = hosts_of(result.get("stack", result)["name"], result["servers"], network=network, floating=floating)
    for host in found:
        keys = (console_keys or {}).get(host["hearth"]["id"], ())
        host["ssh_options"] = options_for(host_keys, host["host_key_alias"], keys)
    return found


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"hosts": hosts}
