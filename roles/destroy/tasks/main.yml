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

- name: Run the deployments over SSH
  ansible.builtin.include_role:
    name: hearth.openstack.conclude
    tasks_from: only_deployments
  vars:
    hearth_module: destroy
  when:
    - not ansible_check_mode
    - hearth_result.paused is truthy or hearth_result.owed_deployments > 0
