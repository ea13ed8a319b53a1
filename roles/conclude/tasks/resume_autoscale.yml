---
- name: Pass the pause
  hearth.openstack.stack_scale:
    name: "{{ hearth_name }}"
    resume: "{{ hearth_result.paused.token }}"
  module_defaults:
    hearth.openstack.stack_scale: "{{ lookup('hearth.openstack.options', 'autoscale') }}"
  register: hearth_result
  diff: false
