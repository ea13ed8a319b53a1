---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Deploy a server
      hearth.openstack.stack:
        name: shop
        template: ../shared/stack.yaml
      register: shop

    - name: Remember it
      ansible.builtin.copy:
        content: "{{ {'old': shop.servers[0]} | to_json }}"
        dest: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/old.json"
        mode: "0600"
