#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_snapshot
short_description: Take, restore or delete a snapshot of a stack
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - A snapshot holds the stack's template and parameters, an image of each server's own disk, and a Cinder snapshot of
    each volume. M(hearth.openstack.stack_info) lists them, and deleting the stack deletes them.
  - A restore keeps ports and addresses. It loses all that was written since the snapshot, so preview it in check mode.
options:
  snapshot:
    description: The snapshot's name. It has at most 64 letters, digits and the signs C(_.:+-).
    type: str
    required: true
  state:
    description: What to do.
    type: str
    choices:
      present: Take the snapshot, unless the stack has one of that name.
      absent: Delete the snapshot.
      restored: Put the template and the data back. This happens each time that the task runs, and makes a new revision.
    default: present
  rollback:
    description:
      - Undo the run if it fails. The copies of a snapshot that failed are deleted.
      - A server that a restore has rebuilt keeps the snapshot's disk.
    type: bool
    default: true
  resume:
    description: The C(token) of the pause that the caller has dealt with. Only a restore with O(deployments=ssh) pauses.
    type: str
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.deployments
  - hearth.openstack.options.name
  - hearth.openstack.options.strategy
  - hearth.openstack.options.approval
"""

EXAMPLES = r"""
- name: Take a snapshot ahead of an upgrade
  hearth.openstack.stack_snapshot:
    name: shop
    snapshot: before-2.0

- name: Go back to it
  hearth.openstack.stack_snapshot:
    name: shop
    snapshot: before-2.0
    state: restored

- name: Delete it
  hearth.openstack.stack_snapshot:
    name: shop
    snapshot: before-2.0
    state: absent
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
from ..module_utils._engine.operations.snapshot import delete_snapshot, restore_snapshot, take_snapshot


def stack_snapshot(job: Job) -> Result:
    by_state = {"present": take_snapshot, "absent": delete_snapshot, "restored": restore_snapshot}
    return change_stack(by_state[job.options["state"]], job)


if __name__ == "__main__":
    serve("stack_snapshot", stack_snapshot)
