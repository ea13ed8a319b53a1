#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_export
short_description: Write a template for objects that exist
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Describes objects that no stack holds as HOT, with references in place of ids, and without defaults and secrets.
  - Importing them with that template changes nothing but their markers. The module itself writes nothing.
options:
  ids:
    description:
      - Only these objects, and what belongs to them. A keypair or a container is given by its name.
      - A server brings its ports, floating IPs and volumes, a network its subnets, a router its interfaces and routes,
        and a load balancer its parts.
      - By default all objects of the project that no stack holds, and the user's keypairs. V([]) exports nothing.
    type: list
    elements: str
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
"""

EXAMPLES = r"""
- name: Describe a server that was made by hand
  hearth.openstack.stack_export:
    ids: [0b0a3c1e-6f52-4b8e-9a57-3d1f0c2e7a44]
  register: exported

- name: Keep the template
  ansible.builtin.copy:
    content: "{{ exported.template }}"
    dest: legacy.yaml
    mode: "0644"

- name: Take the server under a stack
  hearth.openstack.stack:
    name: legacy
    template: legacy.yaml
    import: "{{ exported['import'] }}"
"""

RETURN = r"""
template:
  description: The template, as text.
  returned: success
  type: str
import:
  description: Each object's id by its address in the template, for the option C(import) of M(hearth.openstack.stack).
  returned: success
  type: dict
left_out:
  description: What the template does not express.
  returned: success
  type: list
  elements: dict
  contains:
    kind: {description: "What the object is, such as V(server).", type: str}
    id: {description: "The object's id.", type: str}
    address: {description: "Its address in the template, or null if the whole object is left out.", type: str}
    property: {description: "What is left out of it, or null for the whole object.", type: str}
    reason: {description: "Why.", type: str}
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.job import Job, Result
from ..module_utils._engine.operations.export import export


def stack_export(job: Job) -> Result:
    """Ansible would take a result with the key `skipped` for that of a task that did not run."""
    found = export(job.access(), job.console, job.options["ids"])
    return {"changed": False, "template": found.template, "import": found.ids, "left_out": found.left_out}


if __name__ == "__main__":
    serve("stack_export", stack_export)
