---
- name: Pass the pause
  hearth.openstack.server_replace:
    name: "{{ hearth_name }}"
    server: "{{ hearth_server }}"
    resume: "{{ hearth_result.paused.token }}"
  module_defaults:
    hearth.openstack.server_replace: "{{ lookup('hearth.openstack.options', 'server_replace') }}"
  register: hearth_result
  diff: false
