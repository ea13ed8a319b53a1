#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: state_move
short_description: Move a stack's state to another store
version_added: 1.1.0
author: The hearth.openstack contributors (!UNKNOWN)
description:
  - Copies the state from O(state_store) to O(target_state_store), and then erases the source. A repeat does no harm.
options:
  target_state_store:
    description: The store to move to, written as O(state_store) is. It must be given.
    type: str
  lock_source:
    description: V(false) leaves a Swift store whose lock the cloud forbids. Make sure that no run is using the stack.
    type: bool
    default: true
extends_documentation_fragment:
  - hearth.openstack.options
  - hearth.openstack.options.module
  - hearth.openstack.options.name
"""

EXAMPLES = r"""
- name: Move the shop's state from the default store to PostgreSQL
  hearth.openstack.state_move:
    name: shop
    target_state_store: postgresql://hearth@db.example.com/hearth
"""

RETURN = r"""
state_store:
  description: Where the state is after the move, without any password.
  returned: success
  type: str
"""

from ..module_utils._engine.ansible_io.dispatch import serve
from ..module_utils._engine.ansible_io.job import Job, Result
from ..module_utils._engine.operations.move_state import move_to


def state_move(job: Job) -> Result:
    name, target, lock_source = (job.options[key] for key in ("name", "target_state_store", "lock_source"))
    moved, location = move_to(target, name, job.access(), job.console, lock_source, job.check_mode)
    return {"changed": moved, "state_store": location}


if __name__ == "__main__":
    serve("state_move", state_move)
