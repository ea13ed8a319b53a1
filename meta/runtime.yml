---
requires_ansible: ">=2.16.0"

action_groups:
  all:
    - server_replace
    - stack
    - stack_adopt
    - stack_deployments
    - stack_diff
    - stack_export
    - stack_host_keys
    - stack_info
    - stack_rollback
    - stack_scale
    - stack_snapshot
    - state_move
    - template_info

plugin_routing:
  modules:
    server_replace:
      action_plugin: hearth.openstack.stack
    stack_adopt:
      action_plugin: hearth.openstack.stack
    stack_deployments:
      action_plugin: hearth.openstack.stack
    stack_diff:
      action_plugin: hearth.openstack.stack
    stack_host_keys:
      action_plugin: hearth.openstack.stack
    stack_export:
      action_plugin: hearth.openstack.stack
    stack_info:
      action_plugin: hearth.openstack.stack
    stack_rollback:
      action_plugin: hearth.openstack.stack
    stack_scale:
      action_plugin: hearth.openstack.stack
    stack_snapshot:
      action_plugin: hearth.openstack.stack
    state_move:
      action_plugin: hearth.openstack.stack
    template_info:
      action_plugin: hearth.openstack.stack
