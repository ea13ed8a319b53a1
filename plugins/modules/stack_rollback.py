#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_rollback
short_description: Roll a stack back, in order
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Undoes a failed, interrupted or unfinalized run, or returns to an earlier revision. It needs no files.
  - A rollback can be previewed, interrupted and resumed like any run.
options:
  revision:
    description:
      - The number of the revision to return to, or V(previous).
      - By default the failed, interrupted or unfinalized run is undone, if there is one.
    type: raw
  resume:
    description: The C(token) of the pause that the caller has dealt with. Only a return to a O(revision) with O(deployments=ssh) pauses.
    type: str
    version_added: 1.1.0
  cancel:
    description:
      - First ask the run that is under way to stop, on whichever machine it runs. Its task fails, and this one undoes it.
      - A run that has committed is stopped and not undone, and this task then fails.
      - Without it, a rollback waits until that run has ended.
    type: bool
    default: false
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.deployments
  - hearth.openstack.options.name
  - hearth.openstack.options.strategy
  - hearth.openstack.options.approval
"""

EXAMPLES = r"""
- name: Undo the run that failed
  hearth.openstack.stack_rollback:
    name: shop

- name: Stop the run that is under way, and undo it
  hearth.openstack.stack_rollback:
    name: shop
    cancel: true

- name: Return to the revision before the current one
  hearth.openstack.stack_rollback:
    name: shop
    revision: previous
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
from ..module_utils._engine.operations.cancel import cancel
from ..module_utils._engine.operations.rollback import rollback


def stack_rollback(job: Job) -> Result:
    return change_stack(cancel if job.options["cancel"] else rollback, job)


if __name__ == "__main__":
    serve("stack_rollback", stack_rollback)
