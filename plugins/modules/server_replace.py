#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: server_replace
short_description: Replace a server and keep its ports
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Boots a new server from the stored template, on the old one's ports and volumes. Its fixed and floating IPs stay, and so does its MAC, except on bare metal.
  - The old server is stopped, and deleted only after the commit. A failure brings it back.
options:
  server:
    description:
      - The server's address, or its id.
      - With an address, each run replaces it again. With an id, a repeat changes nothing.
    type: str
    required: true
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
- name: Replace a worker whose host has died
  hearth.openstack.server_replace:
    name: shop
    server: workers/2/box
    replace_strategy: delete_old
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
from ..module_utils._engine.operations.replace_server import replace_server


def server_replace(job: Job) -> Result:
    return change_stack(replace_server, job)


if __name__ == "__main__":
    serve("server_replace", server_replace)
