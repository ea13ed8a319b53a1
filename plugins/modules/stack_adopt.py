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
  - hearth.openstack.options.deployments
  - hearth.openstack.options.name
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
changes: {description: "See RV(hearth.openstack.stack#module:changes).", returned: when a plan was made, type: list, elements: dict}
output_changes: {description: "See RV(hearth.openstack.stack#module:output_changes).", returned: when a plan was made, type: list, elements: dict}
quotas: {description: "See RV(hearth.openstack.stack#module:quotas).", returned: when a plan was made, type: list, elements: dict}
drift: {description: "See RV(hearth.openstack.stack#module:drift).", returned: when a plan was made, type: list, elements: dict}
notes: {description: "See RV(hearth.openstack.stack#module:notes).", returned: when a plan was made, type: list, elements: str}
plan: {description: "See RV(hearth.openstack.stack#module:plan).", returned: when a plan was made, type: str}
plan_digest: {description: "See RV(hearth.openstack.stack#module:plan_digest).", returned: when a plan was made, type: str}
stack: {description: "See RV(hearth.openstack.stack#module:stack).", returned: when the stack exists, type: dict}
outputs: {description: "See RV(hearth.openstack.stack#module:outputs).", returned: when a plan was made, type: dict}
servers: {description: "See RV(hearth.openstack.stack#module:servers).", returned: when a plan was made, type: list, elements: dict}
revision: {description: "See RV(hearth.openstack.stack#module:revision).", returned: when a plan was made, type: int}
awaits_finalize: {description: "See RV(hearth.openstack.stack#module:awaits_finalize).", returned: when a plan was made, type: bool}
not_undone: {description: "See RV(hearth.openstack.stack#module:not_undone).", returned: when a plan was made, type: list, elements: str}
batches: {description: "See RV(hearth.openstack.stack#module:batches).", returned: when a plan was made, type: list, elements: dict}
pauses: {description: "See RV(hearth.openstack.stack#module:pauses).", returned: when a plan was made, type: int}
paused: {description: "See RV(hearth.openstack.stack#module:paused).", returned: when a plan was made, type: dict}
disturbed: {description: "See RV(hearth.openstack.stack#module:disturbed).", returned: when a plan was made, type: list, elements: dict}
owed_deployments: {description: "See RV(hearth.openstack.stack#module:owed_deployments).", returned: when a plan was made, type: int}
msg: {description: "See RV(hearth.openstack.stack#module:msg).", returned: failure, type: str}
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.job import Job, Result
from ..module_utils._engine.ansible_io.outcomes import change_stack
from ..module_utils._engine.operations.adopt.adoption import adopt_stack


def stack_adopt(job: Job) -> Result:
    return change_stack(adopt_stack, job)


if __name__ == "__main__":
    serve("stack_adopt", stack_adopt)
