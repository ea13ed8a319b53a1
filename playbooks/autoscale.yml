---
- name: Scale on alarms
  hosts: localhost
  gather_facts: false
  vars:
    hearth_directory: .
    hearth_has_more_plays: true
  pre_tasks:
    - name: Set up the controller
      ansible.builtin.import_tasks: tasks/controller.yml
  roles:
    - hearth.openstack.autoscale

- name: Run the user's checks
  ansible.builtin.import_playbook: plays/checks.yml
