---
- name: Delete the stack
  hearth.openstack.stack:
    name: "{{ hearth_name }}"
    state: "{{ 'abandoned' if hearth_state | default('') == 'abandoned' else 'absent' }}"
    # One set of variables serves a whole workflow, and those of a roll are not meant for this role.
    pause: []
    resume: ""
  module_defaults:
    hearth.openstack.stack: "{{ lookup('hearth.openstack.options', 'stack') }}"
  register: hearth_result
