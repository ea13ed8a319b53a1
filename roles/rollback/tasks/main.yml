---
- name: Roll the stack back
  hearth.openstack.stack_rollback:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack_rollback: "{{ lookup('hearth.openstack.options', 'stack_rollback') }}"
  register: hearth_result
