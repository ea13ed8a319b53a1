# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from typing import Any

DOCUMENTATION = r"""
short_description: Keep of a webhook's call only the name of the stack
description:
  - The event's C(stack) is the last part of the path that was called. The body and the headers are dropped.
  - An event reaches a playbook as extra variables, in which Ansible would take a caller's text for Jinja.
"""

EXAMPLES = r"""
- eda.builtin.webhook:
    port: 5000
  filters:
    - hearth.openstack.alarm_hint:
"""


def main(event: dict[str, Any]) -> dict[str, Any]:
    return {"stack": event["meta"]["endpoint"].rpartition("/")[2]}
