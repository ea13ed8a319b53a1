---
- name: Stop the sandbox
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop it
      ansible.builtin.shell:
        chdir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
        removes: sandbox.pid
        cmd: kill "$(cat sandbox.pid)"; rm -f sandbox.pid clouds.yaml
