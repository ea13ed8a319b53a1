---
- name: Scale the group
  hearth.openstack.stack_scale:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack_scale: "{{ lookup('hearth.openstack.options', 'stack_scale') }}"
  register: hearth_result

- name: Verify, commit and publish
  ansible.builtin.import_role:
    name: hearth.openstack.conclude
