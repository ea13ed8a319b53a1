#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_scale
short_description: Grow or shrink a group
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Scales a ResourceGroup or AutoScalingGroup from the stack's stored template, so it needs no files.
  - The size holds until the template's own value for that group changes.
  - Shrinking takes failed members first, then those that Heat would.
options:
  group:
    description: The group's address. Needed unless O(policy) or O(alarms) is given.
    type: str
  count:
    description: The number of members.
    type: int
  remove:
    description:
      - Members to remove, by name or by the id of anything inside them.
      - Alone it shrinks the group. With O(count) the group is refilled under new names.
    type: list
    elements: str
  policy:
    description: The address of a scaling policy to apply. Each run applies it anew, unless the last one has its clean-up left.
    type: str
  alarms:
    description:
      - Ask Aodh which of the stack's alarms are firing, and apply their policies, within the groups' limits and cooldowns.
      - An alarm with too little data scales nothing. If alarms disagree about a group, the larger size wins.
      - A run that waited for another one scales nothing, so two jobs at once scale once.
      - The result's C(notes) say what was done for each alarm, or why not.
    type: bool
    default: false
    version_added: 1.2.0
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.deployments
  - hearth.openstack.options.name
  - hearth.openstack.options.strategy
  - hearth.openstack.options.pauses
  - hearth.openstack.options.approval
  - hearth.openstack.options.run
"""

EXAMPLES = r"""
- name: Run five workers
  hearth.openstack.stack_scale:
    name: shop
    group: workers
    count: 5

- name: Take one particular worker out
  hearth.openstack.stack_scale:
    name: shop
    group: workers
    remove: ["2"]

- name: Do what the stack's alarms ask for
  hearth.openstack.stack_scale:
    name: shop
    alarms: true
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
from ..module_utils._engine.operations.scale import scale


def stack_scale(job: Job) -> Result:
    return change_stack(scale, job)


if __name__ == "__main__":
    serve("stack_scale", stack_scale)
