---
- name: Replace a server
  hosts: localhost
  gather_facts: false
  vars:
    hearth_directory: .
    hearth_has_more_plays: true
  pre_tasks:
    - name: Set up the controller
      ansible.builtin.import_tasks: tasks/controller.yml
  roles:
    - hearth.openstack.replace

- name: Run the user's checks
  ansible.builtin.import_playbook: plays/checks.yml
