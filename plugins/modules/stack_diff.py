#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stack_diff
short_description: Show what a template would change
version_added: 1.0.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Compares a template with the deployed stack, or with other files, and prints the plan. It changes nothing.
  - The plan tells each property before and after, what forces a replacement, what is lost, what goes down and what is kept.
options:
  name:
    description:
      - The deployed stack to compare with.
      - With O(base_template) it is only the name that both templates see.
    type: str
  state:
    description: V(absent) previews the delete of the stack, V(suspended) its suspend, and V(resumed) its resume.
    type: str
    choices: [present, absent, suspended, resumed]
    default: present
  base_template:
    description: A template to compare with, in place of a deployed stack. No cloud is asked.
    type: str
  base_environment:
    description: The environment files of O(base_template).
    type: list
    elements: str
  base_parameters:
    description: The parameters of O(base_template).
    type: dict
  base_revision:
    description:
      - Show what changed from this stored revision of the stack to O(target_revision), in place of a plan.
      - A number, or V(previous) for the one before the current one.
    type: raw
  target_revision:
    description: The revision to compare O(base_revision) with. By default the current one.
    type: raw
  finalize:
    description: V(false) previews a run that stops before its commit.
    type: bool
    default: true
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.deployments
  - hearth.openstack.options.template
  - hearth.openstack.options.intent
  - hearth.openstack.options.strategy
  - hearth.openstack.options.pauses
"""

EXAMPLES = r"""
- name: Preview
  hearth.openstack.stack_diff:
    name: shop
    template: shop.yaml
  register: preview

- name: Apply just that plan
  hearth.openstack.stack:
    name: shop
    template: shop.yaml
    plan_digest: "{{ preview.plan_digest }}"

- name: See what the last change was
  hearth.openstack.stack_diff:
    name: shop
    base_revision: previous

- name: Compare two checkouts, with no cloud
  hearth.openstack.stack_diff:
    base_template: main/shop.yaml
    template: branch/shop.yaml
"""

RETURN = r"""
has_changes:
  description: Whether a run would change anything.
  returned: success
  type: bool
markdown:
  description: The plan as Markdown for a merge request, with a Mermaid graph of what changes.
  returned: success
  type: str
changes: {description: "See RV(hearth.openstack.stack#module:changes).", returned: when a plan was made, type: list, elements: dict}
output_changes: {description: "See RV(hearth.openstack.stack#module:output_changes).", returned: when a plan was made, type: list, elements: dict}
quotas: {description: "See RV(hearth.openstack.stack#module:quotas).", returned: when a plan was made, type: list, elements: dict}
drift: {description: "See RV(hearth.openstack.stack#module:drift).", returned: when a plan was made, type: list, elements: dict}
notes: {description: "See RV(hearth.openstack.stack#module:notes).", returned: when a plan was made, type: list, elements: str}
plan: {description: "See RV(hearth.openstack.stack#module:plan).", returned: when a plan was made, type: str}
plan_digest: {description: "See RV(hearth.openstack.stack#module:plan_digest).", returned: when a plan was made, type: str}
stack: {description: "See RV(hearth.openstack.stack#module:stack).", returned: when the stack exists, type: dict}
outputs: {description: "See RV(hearth.openstack.stack#module:outputs).", returned: when compared with a deployed stack, type: dict}
servers: {description: "See RV(hearth.openstack.stack#module:servers).", returned: when compared with a deployed stack, type: list, elements: dict}
revision: {description: "See RV(hearth.openstack.stack#module:revision).", returned: when compared with a deployed stack, type: int}
awaits_finalize: {description: "See RV(hearth.openstack.stack#module:awaits_finalize).", returned: when compared with a deployed stack, type: bool}
not_undone: {description: "Always empty, since nothing is rolled back.", returned: when compared with a deployed stack, type: list, elements: str}
batches: {description: "See RV(hearth.openstack.stack#module:batches).", returned: when a plan was made, type: list, elements: dict}
pauses: {description: "See RV(hearth.openstack.stack#module:pauses).", returned: when a plan was made, type: int}
paused: {description: "See RV(hearth.openstack.stack#module:paused).", returned: when compared with a deployed stack, type: dict}
disturbed: {description: "See RV(hearth.openstack.stack#module:disturbed).", returned: when compared with a deployed stack, type: list, elements: dict}
owed_deployments: {description: "See RV(hearth.openstack.stack#module:owed_deployments).", returned: when a plan was made, type: int}
msg: {description: "See RV(hearth.openstack.stack#module:msg).", returned: failure, type: str}
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.stack_diff import stack_diff

if __name__ == "__main__":
    serve("stack_diff", stack_diff)
