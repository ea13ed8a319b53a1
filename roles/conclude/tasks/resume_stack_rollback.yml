---
- name: Pass the pause
  hearth.openstack.stack_rollback:
    name: "{{ hearth_name }}"
    resume: "{{ hearth_result.paused.token }}"
  module_defaults:
    hearth.openstack.stack_rollback: "{{ lookup('hearth.openstack.options', 'stack_rollback') }}"
  register: hearth_result
  diff: false
