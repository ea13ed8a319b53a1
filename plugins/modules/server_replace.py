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
  name:
    description: The stack's name.
    type: str
    required: true
  server:
    description:
      - The server's address, or its id.
      - With an address, each run replaces it again. With an id, a repeat changes nothing.
    type: str
    required: true
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.strategy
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
    serve("server_replace")


if __name__ == "__main__":
    main()
