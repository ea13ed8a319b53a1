---
# Facts of localhost, because a play's keywords and variables would reach the hosts that hearth_verify delegates to.
- name: Run on the controller, with Ansible's own Python
  ansible.builtin.set_fact:
    ansible_connection: "{{ hostvars.localhost.ansible_connection | default('local') }}"
    ansible_python_interpreter: "{{ ansible_python_interpreter | default(ansible_playbook_python) }}"
  when: ansible_python_interpreter is not defined or hostvars.localhost.ansible_connection is not defined
