---
- name: Deploy the stack
  hearth.openstack.stack:
    name: "{{ hearth_name }}"
  module_defaults:
    hearth.openstack.stack: "{{ lookup('hearth.openstack.options', 'stack') }}"
  register: hearth_result

- name: Verify, commit and publish
  ansible.builtin.import_role:
    name: hearth.openstack.conclude
