#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: template_info
short_description: Validate a template with no cloud
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Checks a template and all that it refers to, and describes it. A mistake fails the task with its file and line.
  - A parameter with no value is taken as unknown. Types that are not supported are returned, and do not fail the task.
  - The connection and state options are accepted and not used, so that one set of C(module_defaults) serves every module.
options:
  template:
    description:
      - A HOT or CloudFormation template, in YAML or JSON.
      - A path, found on the controller as M(ansible.builtin.copy) finds its source, or an http or https URL.
    type: str
    required: true
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.template
"""

EXAMPLES = r"""
- name: Check the template
  hearth.openstack.template_info:
    template: shop.yaml
    environment: [production.yaml]
  register: shop
  failed_when: shop is failed or shop.unsupported | length > 0
"""

RETURN = r"""
description:
  description: The template's description.
  returned: success
  type: str
parameters:
  description:
    - Each parameter by name, with C(type), C(label), C(description), C(default), C(required), C(hidden) and C(constraints).
    - The default of a hidden one is masked.
  returned: success
  type: dict
parameter_groups:
  description: The template's groups of parameters.
  returned: success
  type: list
  elements: dict
outputs:
  description: Each output by name, with its C(description).
  returned: success
  type: dict
resources:
  description: Every resource, also inside groups and nested templates, with C(address), C(type) and C(depends_on).
  returned: success
  type: list
  elements: dict
unsupported:
  description: The resources whose type is not supported, with C(address), C(type) and C(advice).
  returned: success
  type: list
  elements: dict
survey:
  description:
    - An AWX survey spec with a question for each parameter. Null for a template with none, as AWX refuses an empty survey.
    - Its variables are named C(hearth_parameter_NAME), which the roles pass on as parameters.
  returned: success
  type: dict
graph:
  description: The resources and their dependencies, as a Mermaid flowchart.
  returned: success
  type: str
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.template_info import template_info

if __name__ == "__main__":
    serve("template_info", template_info)
