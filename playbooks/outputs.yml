---
# hearth_output names the one output to print. A hidden value is printed only then.
- name: Show a stack's outputs
  hosts: localhost
  gather_facts: false
  vars:
    hearth_directory: .
  tasks:
    - name: Set up the controller
      ansible.builtin.import_tasks: tasks/controller.yml

    - name: Read the stack
      hearth.openstack.stack_info:
        view: outputs
      module_defaults:
        hearth.openstack.stack_info: "{{ lookup('hearth.openstack.options', 'stack_info') }}"
      register: hearth_result
