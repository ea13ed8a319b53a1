#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_adopt
short_description: Take a live stack over from Heat
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Records the resources of a Heat stack as a stack of this collection. Nothing restarts, and a stack that cannot be taken whole is refused.
  - Until O(release=true), Heat still knows the resources, and deleting the Heat stack destroys them.
options:
  name:
    description: The stack's name.
    type: str
    required: true
  heat_stack:
    description: The name or id of the stack in Heat. By default O(name).
    type: str
  secret_parameters:
    description: The values of the stack's hidden parameters, which Heat withholds.
    type: dict
  release:
    description: Make Heat forget the stack, touching no resource.
    type: bool
    default: false
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.approval
"""

EXAMPLES = r"""
- name: Take the shop over, and make Heat let go
  hearth.openstack.stack_adopt:
    name: shop
    heat_stack: shop
    secret_parameters:
      db_password: "{{ vault_db_password }}"
    release: true
"""

RETURN = r"""
changes:
  description:
    - One entry for each resource that changes.
    - See RV(hearth.openstack.stack#module:changes).
  returned: when a plan was made
  type: list
  elements: dict
output_changes:
  description: The outputs that change, each with C(name), C(before) and C(after).
  returned: when a plan was made
  type: list
  elements: dict
quotas:
  description: The quotas that the run draws on, each with C(name), C(limit) and the C(peak) of the project's use.
  returned: when a plan was made
  type: list
  elements: dict
drift:
  description:
    - What others changed in the cloud, each with C(address), C(type), C(detail), C(properties) and C(kind).
    - The kind is V(changed), V(added), V(missing) or V(failed).
  returned: when a plan was made
  type: list
  elements: dict
notes:
  description: Remarks on the plan, such as who owns a group's size.
  returned: when a plan was made
  type: list
  elements: str
plan:
  description: The plan as text, as C(--diff) shows it.
  returned: when a plan was made
  type: str
plan_digest:
  description: The same for the same inputs, base revision and actions. It reveals no secret.
  returned: when a plan was made
  type: str
stack:
  description: The stack. See RV(hearth.openstack.stack#module:stack).
  returned: when the stack exists
  type: dict
outputs:
  description: The template's outputs by name. They come back as they are, so put C(no_log) on a task whose outputs hold a secret.
  returned: when a plan was made
  type: dict
servers:
  description: Every current server. See RV(hearth.openstack.stack#module:servers).
  returned: when a plan was made
  type: list
  elements: dict
revision:
  description: The number of the stack's last good revision.
  returned: when a plan was made
  type: int
awaits_finalize:
  description: Whether a run has stopped before its commit.
  returned: when a plan was made
  type: bool
not_undone:
  description: After a rollback, a sentence for each thing that it could not put back as it was.
  returned: when a plan was made
  type: list
  elements: str
msg:
  description: The address that failed, the cloud's own words and status, what the rollback did, and what to do next.
  returned: failure
  type: str
"""

from ..module_utils._engine.ansible_io.process import serve


def main() -> None:
    serve("stack_adopt")


if __name__ == "__main__":
    main()
