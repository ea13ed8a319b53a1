#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_host_keys
short_description: Read the SSH host keys of a stack's servers from their consoles
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Takes the keys that cloud-init printed to each server's console, and stores them in the stack's state. A server's
    console is read again only after the stack has rebuilt it. Nothing in the cloud changes.
  - It waits for each running server that is not committed yet or was rebuilt in the last hour, for 15 minutes or
    O(timeout) if that is less. It fails if such a server prints no keys, and warns of any other that has none.
  - In check mode it neither waits nor stores.
  - The roles run it for C(hearth_host_keys=console).
options: {}
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.name
"""

EXAMPLES = r"""
- name: Read the keys of the shop's servers
  hearth.openstack.stack_host_keys:
    name: shop
  register: console
"""

RETURN = r"""
host_keys:
  description: For each server's id, a list of its public keys as C(TYPE BASE64). It is empty if none is known.
  returned: success
  type: dict
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.stack_info import stack_host_keys

if __name__ == "__main__":
    serve("stack_host_keys", stack_host_keys)
