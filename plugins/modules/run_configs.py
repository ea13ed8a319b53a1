#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: run_configs
short_description: Run software configs on a server, once
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - The roles run it as root on each server, for C(deployments=ssh). It refuses to run on the controller.
  - It waits for cloud-init, and then runs the configs in turn, as Heat's hooks C(script) and C(ansible) do.
  - A server that has a playbook to run and no C(ansible-playbook) gets a copy of the controller's ansible-core.
  - The configs go on if the connection drops. Each reply stays in C(/var/lib/hearth/deployments), so no config runs twice.
  - B(The result may hold secrets.) Give the task C(no_log).
options:
  configs:
    description: As M(hearth.openstack.stack_deployments) returns them.
    type: str
    required: true
  timeout:
    description: How many seconds to wait for their end. With V(0) they are only started.
    type: int
    default: 3600
  controller_folder:
    description: Internal. A folder that only the controller has.
    type: str
  least_python:
    description: Internal. The oldest Python that the controller's ansible-core runs on.
    type: str
  archive:
    description: Internal. Where the copy of ansible-core has been put.
    type: path
"""

EXAMPLES = r"""
- name: Run what the paused run has for this server
  hearth.openstack.run_configs:
    configs: "{{ due.work[0].configs }}"
  become: true
  register: ran
  no_log: true
"""

RETURN = r"""
answers:
  description: The replies of the configs that have ended, for M(hearth.openstack.stack_deployments).
  returned: success
  type: str
msg:
  description: Why some have none.
  returned: if the time ran out
  type: str
"""

import base64
import json
import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._guest.runner import HOME, borrow_ansible, collect, start, wants_ansible


def main() -> None:
    module = AnsibleModule(
        {
            "configs": {"type": "str", "required": True, "no_log": True},
            "timeout": {"type": "int", "default": 3600},
            "controller_folder": {"type": "str"},
            "least_python": {"type": "str"},
            "archive": {"type": "path"},
        }
    )
    if os.path.exists(module.params["controller_folder"] or "/"):
        module.fail_json(msg="this host is the controller, where no config may run. Check its ansible_host")
    entries, timeout = json.loads(base64.b64decode(module.params["configs"])), module.params["timeout"]
    try:
        if module.params["archive"]:
            borrow_ansible(HOME, module.params["archive"])
        elif wants_ansible(HOME, entries, module.params["least_python"]):
            module.exit_json(wants_ansible=True)
        started = start(HOME, entries)
        answers = collect(HOME, entries, timeout)
    except OSError as error:
        module.fail_json(msg=f"the configs could not be run: {error}")
    late = f"timed out after {timeout} s. The config is still running, or waits for cloud-init or for another config"
    result = {"msg": late} if timeout and len(answers) < len(entries) else {}
    module.exit_json(changed=started, answers=base64.b64encode(json.dumps(answers).encode()).decode(), **result)


if __name__ == "__main__":
    main()
