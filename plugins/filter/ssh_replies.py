# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: ssh_replies
short_description: What came of running configs over SSH
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Makes the option C(replies) of M(hearth.openstack.stack_deployments) from the results of two loops over its C(work).
positional: reached, ran
options:
  _input:
    description: The result C(work).
    type: list
    elements: dict
    required: true
  reached:
    description: The results of M(ansible.builtin.wait_for_connection).
    type: list
    elements: dict
    required: true
  ran:
    description: The results of M(hearth.openstack.run_configs).
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Store the replies
  hearth.openstack.stack_deployments:
    name: shop
    replies: "{{ due.work | hearth.openstack.ssh_replies(reached.results, ran.results) }}"
"""

RETURN = r"""
_value:
  description: For each piece of work its C(ids), its C(answers), and in C(msg) why any is missing.
  type: list
  elements: dict
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

Results = Sequence[Mapping[str, Any]]
_ADVICE = "Check the route to it, its user and key, and hearth_host_keys if it has replaced another"


def _trouble(reached: Mapping[str, Any], ran: Mapping[str, Any]) -> str:
    if "msg" in reached or ran.get("unreachable"):
        return f"SSH does not reach it: {str(reached.get('msg') or ran.get('msg')).strip().rstrip('.')}. {_ADVICE}"
    return " ".join(str(ran[key]) for key in ("msg", "module_stderr") if ran.get(key))


def ssh_replies(work: Results, reached: Results, ran: Results) -> list[dict[str, Any]]:
    return [
        {"ids": list(piece["ids"]), "answers": result.get("answers", ""), "msg": _trouble(connection, result)}
        for piece, connection, result in zip(work, reached, ran, strict=True)
    ]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"ssh_replies": ssh_replies}
