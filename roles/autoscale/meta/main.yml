---
# Written by tools/role_specs.py from the modules' documentation.
galaxy_info:
  author: The hearth.openstack contributors
  description: Apply the scaling policies of the alarms that are firing
  license: GPL-3.0-or-later
  min_ansible_version: 2.16.0
