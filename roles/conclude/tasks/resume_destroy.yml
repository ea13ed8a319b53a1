---
- name: Pass the pause
  hearth.openstack.stack:
    name: "{{ hearth_name }}"
    state: absent
    pause: []
    resume: "{{ hearth_result.paused.token }}"
  module_defaults:
    hearth.openstack.stack: "{{ lookup('hearth.openstack.options', 'stack') }}"
  register: hearth_result
  diff: false
