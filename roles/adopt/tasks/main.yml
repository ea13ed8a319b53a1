---
- name: Take the stack over from Heat
  hearth.openstack.stack_adopt:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack_adopt: "{{ lookup('hearth.openstack.options', 'stack_adopt') }}"
  register: hearth_result
