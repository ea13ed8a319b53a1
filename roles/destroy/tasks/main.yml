---
- name: Delete the stack
  hearth.openstack.stack:
    name: "{{ hearth_name }}"
    state: "{{ 'abandoned' if hearth_state | default('') == 'abandoned' else 'absent' }}"
  module_defaults:
    hearth.openstack.stack: "{{ lookup('hearth.openstack.options', 'stack') }}"
  register: hearth_result
