#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_info
short_description: Read stacks
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Returns the stacks of the project, with their resources, servers and history. It takes no lock and changes nothing.
options:
  name:
    description: Only the stack of this name.
    type: str
  status:
    description: Only stacks in this status, such as V(UPDATE_FAILED).
    type: str
  tags:
    description: Only stacks that have all these tags.
    type: list
    elements: str
  include:
    description: More to return for each stack.
    type: list
    elements: str
    choices:
      drift: What others changed in the cloud.
      events: What the last runs did.
      bundle: The stored template, environments and files.
  view:
    description:
      - What RV(report) shows. The task then prints it too.
      - V(show), V(events) and V(outputs) need O(name), and fail if there is no such stack.
    type: str
    choices:
      list: One line for each stack, in a few calls however many there are. RV(stacks) then has only C(name), C(status) and C(revision).
      show: The status, an unfinished run, the resources as the cloud has them now, and the last revisions.
      events: What the last runs did.
      outputs: The outputs, with hidden values masked.
      drift: What others changed in the cloud. It includes V(drift).
  address:
    description: With O(view=show) or O(view=events), only what is inside this address, in more detail.
    type: str
  output:
    description: With O(view=outputs), only the value of this output, even if it is hidden.
    type: str
  limit:
    description: With O(view=events), how many of the last lines to show. By default 40, and V(0) shows all.
    type: raw
  project:
    description: Only stacks of the project with this id or name. The project of the login is the only one that is read.
    type: str
    aliases: [project_id]
  owner:
    description:
      - Accepted for playbooks written for C(openstack.cloud).
      - It matches no stack, since a nested stack is part of its parent and shows in that one's RV(stacks[].nested_stacks).
    type: str
    aliases: [owner_id]
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
"""

EXAMPLES = r"""
- name: Read the shop, and look for drift
  hearth.openstack.stack_info:
    name: shop
    include: [drift]
  register: found
"""

RETURN = r"""
report:
  description: Aligned text for a person, as O(view) chooses. By default an overview of the named stack, or else a list.
  returned: success
  type: str
stacks:
  description: The stacks that match. An unknown name gives an empty list.
  returned: success
  type: list
  elements: dict
  contains:
    id: {description: "See RV(hearth.openstack.stack#module:stack.id).", type: str}
    name: {description: "See RV(hearth.openstack.stack#module:stack.name).", type: str}
    status: {description: "See RV(hearth.openstack.stack#module:stack.status).", type: str}
    status_reason: {description: "See RV(hearth.openstack.stack#module:stack.status_reason).", type: str}
    description: {description: "See RV(hearth.openstack.stack#module:stack.description).", type: str}
    created_at: {description: "See RV(hearth.openstack.stack#module:stack.created_at).", type: str}
    updated_at: {description: "See RV(hearth.openstack.stack#module:stack.updated_at).", type: str}
    parameters: {description: "See RV(hearth.openstack.stack#module:stack.parameters).", type: dict}
    tags: {description: "See RV(hearth.openstack.stack#module:stack.tags).", type: list, elements: str}
    outputs: {description: "See RV(hearth.openstack.stack#module:stack.outputs).", type: list, elements: dict}
    output_values:
      description: Its outputs by name, as P(hearth.openstack.outputs#lookup) gives them.
      type: dict
      version_added: 1.1.0
    project_id:
      description: The project that it belongs to.
      type: str
    project_name:
      description: That project's name.
      type: str
    revision: {description: "See RV(hearth.openstack.stack#module:revision).", type: int}
    resources:
      description: Its resources, each with C(address), C(type), C(id), C(status) and whether it is C(retired) or C(external).
      type: list
      elements: dict
    nested_stacks:
      description:
        - Its groups, chains and nested stacks, at every depth. What is inside them is in RV(stacks[].resources).
        - Each has C(address), C(type), C(id) and C(parent), the address of the one around it. A group has the names of its C(members).
      type: list
      elements: dict
    servers: {description: "See RV(hearth.openstack.stack#module:servers).", type: list, elements: dict}
    history:
      description:
        - Its last ten revisions, oldest first, each with C(revision), C(action), C(created_at) and C(summary).
        - C(by) is the cloud's user, with the AWX job if there was one. C(message) is the task's.
        - C(changed_parameters) has the names of the parameters that differ from the revision before.
      type: list
      elements: dict
    snapshots:
      description:
        - Its snapshots, oldest first, each with C(name), C(revision), C(created_at), C(by) and C(message).
        - C(status) is V(COMPLETE), V(DELETE_IN_PROGRESS) or V(DELETE_FAILED).
        - C(copies) has the C(type) and C(id) of each image and Cinder snapshot, and the C(address) that it is a copy of.
      type: list
      elements: dict
      version_added: 1.1.0
    set_aside:
      description: The volumes that have left it, and that stay until their snapshots are deleted. The keys are those of C(resources).
      type: list
      elements: dict
      version_added: 1.1.0
    state_store:
      description: Where its state lives.
      type: str
    awaits_finalize: {description: "See RV(hearth.openstack.stack#module:awaits_finalize).", type: bool}
    paused: {description: "See RV(hearth.openstack.stack#module:paused).", type: dict}
    protect:
      description: The protected address patterns.
      type: list
      elements: str
    groups:
      description: The names of the members, by the address of their group.
      type: dict
    lock_holder:
      description: Who holds its lock, if anyone.
      type: raw
    drift:
      description: With O(include=drift). See RV(hearth.openstack.stack#module:drift).
      type: list
      elements: dict
    events:
      description: With O(include=events).
      type: list
      elements: dict
    bundle:
      description: With O(include=bundle). Hidden parameters are masked.
      type: dict
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.stack_info import stack_info

if __name__ == "__main__":
    serve("stack_info", stack_info)
