---
plugin: hearth.openstack.stacks
keyed_groups:
  - {key: hearth.tags, prefix: stage}
  - {key: hearth.metadata.role, prefix: role}
