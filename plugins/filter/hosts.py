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
"""

EXAMPLES = r"""
- name: Add the shop's servers to the inventory
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.groups }}"
    ansible_host: "{{ item.ansible_host }}"
  loop: "{{ shop | hearth.openstack.hosts }}"
"""

RETURN = r"""
_value:
  description: For each server its C(name), C(groups), C(ansible_host), this run's C(action), and its facts in C(hearth).
  type: list
  elements: dict
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..plugin_utils.hosts import hosts_of


def hosts(result: Mapping[str, Any], network: str | None = None, floating: bool = True) -> list[dict[str, Any]]:
    if not result.get("servers"):
        return []
    return hosts_of(result.get("stack", result)["name"], result["servers"], network=network, floating=floating)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"hosts": hosts}
