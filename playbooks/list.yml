---
- name: List the stacks
  hosts: localhost
  gather_facts: false
  vars:
    hearth_directory: .
  tasks:
    - name: Set up the controller
      ansible.builtin.import_tasks: tasks/controller.yml

    - name: Read the stacks
      hearth.openstack.stack_info:
        view: list
      module_defaults:
        hearth.openstack.stack_info: "{{ lookup('hearth.openstack.options', 'stack_info') }}"
      register: hearth_result
