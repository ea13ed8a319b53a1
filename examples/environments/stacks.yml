---
# -e stage=staging or production, and -e job=plan or deploy
- name: Plan or deploy the stacks of one environment, each after those that it needs
  hosts: localhost
  gather_facts: false
  vars_files: ["vars/{{ stage }}.yml"]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    hearth_tags: ["{{ stage }}"]
    network: "{{ lookup('hearth.openstack.outputs', stage ~ '-network') }}"
    data: "{{ lookup('hearth.openstack.outputs', stage ~ '-data') }}"
  tasks:
    - name: The network
      ansible.builtin.include_role:
        name: hearth.openstack.{{ job }}
      vars:
        hearth_name: "{{ stage }}-network"
        hearth_template: network.yaml
        hearth_parameters:
          cidr: "{{ cidr }}"

    - name: The data
      ansible.builtin.include_role:
        name: hearth.openstack.{{ job }}
      vars:
        hearth_name: "{{ stage }}-data"
        hearth_template: data.yaml
        hearth_protect: "{{ protected }}"
        hearth_parameters: "{{ network | combine({'size': disk_size}) }}"

    - name: The application
      ansible.builtin.include_role:
        name: hearth.openstack.{{ job }}
      vars:
        hearth_name: "{{ stage }}-app"
        hearth_template: app.yaml
        hearth_parameters:
          subnet: "{{ network.subnet }}"
          database: postgresql://{{ data.address }}/shop
          size: "{{ web_servers }}"
