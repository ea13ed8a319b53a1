#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack
short_description: Create, update or delete a stack from a Heat template
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Makes the cloud hold what a Heat template says, by calling Nova, Neutron, Cinder and the other services directly. No Heat service is needed.
  - A run builds and changes, commits, and only then deletes what it replaced. A replaced server keeps its ports and addresses.
  - A failed stack fails the task, also after a good rollback.
options:
  state:
    description: What the stack should be. The template options count only with V(present).
    type: str
    choices:
      present: Deployed as the template says.
      absent: Deleted, with all its resources.
      finalized: Committed, after a run with O(finalize=false).
      abandoned: Forgotten, while its resources stay.
      suspended: Its running servers are suspended, each before those that it depends on. Until it is resumed, it cannot be changed.
      resumed: The servers that the suspend has suspended run again. Those that were stopped before stay stopped.
    default: present
  lost_state:
    description:
      - With O(state=absent) or O(state=abandoned), what to do when objects carry the stack's marker but its state is gone.
    type: str
    choices:
      refuse: Fail, and list the objects.
      delete: Delete the objects.
      abandon: Take the markers off, and leave the objects.
    default: refuse
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.deployments
  - hearth.openstack.options.name
  - hearth.openstack.options.template
  - hearth.openstack.options.intent
  - hearth.openstack.options.strategy
  - hearth.openstack.options.pauses
  - hearth.openstack.options.approval
  - hearth.openstack.options.run
"""

EXAMPLES = r"""
- name: Deploy the shop
  hearth.openstack.stack:
    name: shop
    template: shop.yaml
    environment: [production.yaml]
    parameters:
      workers: 3
    protect: [db]
  register: shop

- name: Change one parameter, with the stored template
  hearth.openstack.stack:
    name: shop
    parameters:
      flavor: m1.large

- name: Delete the shop
  hearth.openstack.stack:
    name: shop
    state: absent
"""

RETURN = r"""
changes:
  description:
    - One entry for each resource that changes.
    - A group or nested stack has no entry of its own. A port that was made for a server shows in that server's entry.
  returned: when a plan was made
  type: list
  elements: dict
  contains:
    address: {description: "Names joined with slashes, such as V(workers/3/box).", type: str}
    type: {description: "The resource type.", type: str}
    action:
      description: One of V(create), V(update), V(rebuild), V(replace), V(delete), V(move), V(import), V(suspend) and V(resume).
      type: str
    reason: {description: "Why, in a few words.", type: str}
    data_loss: {description: "Whether a disk or other data is lost.", type: bool}
    downtime: {description: "Whether a server goes down.", type: bool}
    reversible: {description: "Whether a rollback can undo it.", type: bool}
    properties: {description: "Each with C(name), C(before), C(after), C(forces_replacement) and C(drifted).", type: list, elements: dict}
    keeps: {description: "What outlives a replacement, such as ports and volumes.", type: list, elements: str}
    loses: {description: "The IP addresses that a replacement gives up.", type: list, elements: str}
    state_only: {description: "True for a V(create) of an external object, and a V(delete) that leaves the object in the cloud.", type: bool}
    deletes_first: {description: "Whether the old object goes before the new one exists.", type: bool}
    moved_from: {description: "The former address of a moved resource.", type: str}
    group: {description: "The address of the innermost group around it.", type: str}
    member: {description: "Its member's name in that group.", type: str}
    after: {description: "The addresses that it depends on.", type: list, elements: str}
    permits:
      description:
        - What the run may destroy for this entry. A call that no permit covers is not sent.
        - Each has an C(act), which is V(delete), V(rebuild), V(stop) or V(detach), and the object's C(address), C(type) and C(id).
        - C(before_commit) is false for what may happen only after the commit.
      type: list
      elements: dict
output_changes: {description: "The outputs that change, each with C(name), C(before) and C(after).", returned: when a plan was made, type: list, elements: dict}
quotas: {description: "The quotas that the run draws on, each with C(name), C(limit) and the C(peak) of the project's use.", returned: when a plan was made, type: list, elements: dict}
drift:
  description:
    - What others changed in the cloud, each with C(address), C(type), C(detail), C(properties) and C(kind).
    - The kind is V(changed), V(added), V(missing) or V(failed).
  returned: when a plan was made
  type: list
  elements: dict
notes: {description: "Remarks on the plan, such as who owns a group's size.", returned: when a plan was made, type: list, elements: str}
plan: {description: "The plan as text, as C(--check --diff) shows it.", returned: when a plan was made, type: str}
plan_digest: {description: "The same for the same inputs, base revision and actions. It reveals no secret.", returned: when a plan was made, type: str}
stack:
  description: The stack.
  returned: when the stack exists
  type: dict
  contains:
    id: {description: "The stack's id.", type: str}
    name: {description: "Its name, also under C(stack_name).", type: str}
    status: {description: "In Heat's words, such as V(CREATE_COMPLETE), V(UPDATE_FAILED) or V(ROLLBACK_COMPLETE).", type: str}
    status_reason: {description: "How it came to that status.", type: str}
    description: {description: "The template's description, also under C(template_description).", type: str}
    created_at: {description: "When it was made.", type: str}
    updated_at: {description: "When it last changed.", type: str}
    parameters: {description: "Its parameters, with hidden ones masked.", type: dict}
    tags: {description: "Its tags.", type: list, elements: str}
    outputs: {description: "As Heat lists them, each with C(output_key), C(output_value) and C(description).", type: list, elements: dict}
outputs:
  description: The template's outputs by name. They come back as they are, so put C(no_log) on a task whose outputs hold a secret.
  returned: when a plan was made
  type: dict
servers:
  description: Every current server, without those that were replaced and wait for the commit.
  returned: when a plan was made
  type: list
  elements: dict
  contains:
    address: {description: "Its address in the stack.", type: str}
    id: {description: "Its id in Nova.", type: str}
    name: {description: "Its name in Nova.", type: str}
    group: {description: "The address of the innermost group around it.", type: str}
    member: {description: "Its member's name in that group.", type: str}
    addresses: {description: "Its IP addresses by network name, as Nova gives them.", type: dict}
    rebuilt_at: {description: "When the stack last rebuilt it, in milliseconds since 1970. Left out if it never did.", type: int}
    metadata: {description: "Its metadata, without what is hidden or looks like a credential.", type: dict, version_added: 1.1.0}
    tags: {description: "Its tags, without hidden ones.", type: list, elements: str, version_added: 1.1.0}
    flavor: {description: "Its flavor's name, or null if that is hidden.", type: str, version_added: 1.1.0}
    image: {description: "Its image as the template names it, or null if that is hidden or it has none.", type: str, version_added: 1.1.0}
    zone: {description: "Its availability zone, or null if that is hidden.", type: str, version_added: 1.1.0}
    action: {description: "What this run does to it, if anything. A run that is resumed includes what its earlier tries did.", type: str}
revision: {description: "The number of the stack's last good revision.", returned: when a plan was made, type: int}
awaits_finalize: {description: "Whether a run has stopped before its commit.", returned: when a plan was made, type: bool}
not_undone: {description: "After a rollback, a sentence for each thing that it could not put back as it was.", returned: when a plan was made, type: list, elements: str}
batches:
  description:
    - With O(serial) or O(pause), the run's batches in order. Each has its C(group) and the addresses of its C(servers).
    - C(leaves) is true if they are only drained in their turn, and deleted after the commit.
  returned: when a plan was made
  type: list
  elements: dict
pauses: {description: "How often the run will still stop, with the pause that it is at.", returned: when a plan was made, type: int}
paused:
  description: Where the run has stopped, or null. A run that stops for O(finalize=false) sets RV(awaits_finalize) instead.
  returned: when a plan was made
  type: dict
  contains:
    token: {description: "The value for O(resume).", type: str}
    reason: {description: "V(batches), V(hooks) or V(deployments).", type: str}
    group: {description: "The group of the next batch, or of the last one if no batch begins here.", type: str}
    batch: {description: "How many batches have ended.", type: int}
    batches: {description: "How many batches the run has.", type: int}
    done: {description: "The servers that the last batch made or changed, as in RV(servers).", type: list, elements: dict}
    next: {description: "The servers that the next batch will stop, rebuild, resize or remove.", type: list, elements: dict}
    address: {description: "The resource of a hook.", type: str}
    hook: {description: "The hook's name, such as V(pre-create).", type: str}
    repeated: {description: "Whether an earlier call returned this pause too.", type: bool}
owed_deployments:
  description: With O(deployments=ssh), how many configs a rollback has left for the roles to run.
  returned: when a plan was made
  type: int
disturbed:
  description: After a rollback, the servers that the undone run had changed or handed out at a pause, as in RV(servers).
  returned: when a plan was made
  type: list
  elements: dict
msg:
  description: The address that failed, the cloud's own words and status, what the rollback did, and what to do next.
  returned: failure
  type: str
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.stack_states import stack

if __name__ == "__main__":
    serve("stack", stack)
