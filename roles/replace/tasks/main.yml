---
- name: Replace the server
  hearth.openstack.server_replace:
    name: "{{ hearth_name }}"
    server: "{{ hearth_server }}"
  module_defaults:
    hearth.openstack.server_replace: "{{ lookup('hearth.openstack.options', 'server_replace') }}"
  register: hearth_result
  # The failure is reported after those tasks have run.
  ignore_errors: "{{ hearth_after_rollback | default('', true) | trim | length > 0 }}"

- name: Verify, commit and publish
  ansible.builtin.import_role:
    name: hearth.openstack.conclude
  vars:
    hearth_module: server_replace
