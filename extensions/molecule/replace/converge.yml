---
- name: Replace a server by its id, which makes a repeat change nothing
  hosts: localhost
  gather_facts: false
  vars:
    remembered: "{{ lookup('ansible.builtin.file', lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') + '/old.json') }}"
    hearth_name: shop
    hearth_server: "{{ (remembered | from_json).old.id }}"
  roles:
    - hearth.openstack.replace
