---
- name: Pass the pause
  hearth.openstack.stack_snapshot:
    name: "{{ hearth_name }}"
    resume: "{{ hearth_result.paused.token }}"
  module_defaults:
    hearth.openstack.stack_snapshot: "{{ lookup('hearth.openstack.options', 'stack_snapshot') }}"
  register: hearth_result
  diff: false
