#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_deployments
short_description: Hand out the configs that are to run over SSH, and store their replies
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - The roles run it for C(deployments=ssh), around M(hearth.openstack.run_configs).
  - Without O(replies) it returns what a paused run waits for. What a rollback has left comes first, one config at a time.
  - B(The result holds the configs' secrets.) Give that task C(no_log).
options:
  replies:
    description:
      - For each piece of RV(work) its C(ids), and the C(answers) of M(hearth.openstack.run_configs).
      - A config that has no answer fails, with the words in C(msg).
    type: list
    elements: dict
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.name
"""

EXAMPLES = r"""
- name: Ask what the shop's paused run waits for
  hearth.openstack.stack_deployments:
    name: shop
  register: due
  no_log: true
"""

RETURN = r"""
name:
  description: The stack's name.
  returned: without O(replies)
  type: str
servers:
  description: The servers that have work, as the other modules return them.
  returned: without O(replies)
  type: list
  elements: dict
work:
  description: One entry for each server. They may run side by side.
  returned: without O(replies)
  type: list
  elements: dict
  contains:
    server: {description: "The server's id.", type: str}
    host: {description: "For a DeployedServer, its name in the inventory.", type: str}
    deployments: {description: "Their addresses and actions, in words.", type: list, elements: str}
    ids: {description: "The ids of their runs.", type: list, elements: str}
    configs: {description: "The value for M(hearth.openstack.run_configs).", type: str}
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.job import Job, Result
from ..module_utils._engine.operations.opening import open_session
from ..module_utils._engine.operations.remote_runs import due_work, take_replies


def stack_deployments(job: Job) -> Result:
    replies, request = job.options["replies"], job.request()
    request.check_mode |= replies is None
    with open_session(job.access(), request, job.console) as session:
        if replies is None:
            work, servers = due_work(session)
            return {"changed": False, "name": request.name, "work": work, "servers": servers}
        changed, failures = take_replies(session, replies)
    return {"changed": changed} | ({"failed": True, "msg": " ".join(failures)} if failures else {})


if __name__ == "__main__":
    serve("stack_deployments", stack_deployments)
