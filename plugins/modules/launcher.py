#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: launcher
short_description: Private to the collection; starts its other modules on the controller
version_added: 1.0.0
author: The hearth.openstack contributors
description:
  - Not for playbooks, and may change in any release.
  - On a local connection it runs a module from the installed files, which spares Ansible the packing of the whole engine.
options:
  launch:
    description: The C(module) to run, and the C(folder) of the collection's plugins.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Any other module of the collection uses it by itself
  hearth.openstack.stack_info:
"""

RETURN = r"""
not_launched:
  description: The files cannot be read here, and nothing was done. Otherwise the result is that of the module.
  returned: when the module must be packed after all
  type: bool
"""

import importlib
import json
import os
import sys

from ansible.module_utils.basic import _load_params

PLUGINS = "ansible_collections.hearth.openstack.plugins"


def main() -> None:
    launch = _load_params()["launch"]
    # Another user, or an interpreter in a container, may not see the controller's files.
    if not os.access(os.path.join(launch["folder"], "module_utils/_engine/ansible_io/process.py"), os.R_OK):
        print(json.dumps({"not_launched": True}))
        sys.exit(0)
    sys.modules[PLUGINS].__path__.append(launch["folder"])
    # Ansible would pack all that an import statement names.
    importlib.import_module(f"{PLUGINS}.module_utils._engine.ansible_io.process").serve(launch["module"])


if __name__ == "__main__":
    main()
