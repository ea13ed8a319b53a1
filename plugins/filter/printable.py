# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: printable
short_description: Make text from a template or a cloud safe to print
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Writes control characters, line ends and bidi overrides as escapes, so that they cannot steer a terminal or forge a line.
options:
  _input:
    description: The text.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Show what the guest reported
  ansible.builtin.debug:
    msg: "{{ edge.outputs.report | hearth.openstack.printable }}"
"""

RETURN = r"""
_value:
  description: One line.
  type: str
"""

from collections.abc import Callable

from ..module_utils._engine.text import printable


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], str]]:
        return {"printable": lambda text: printable(str(text))}
