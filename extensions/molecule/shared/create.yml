---
- name: Start the sandbox
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start it, and wait until it has written its clouds.yaml
      ansible.builtin.shell:
        chdir: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
        creates: "{{ lookup('ansible.builtin.env', 'OS_CLIENT_CONFIG_FILE') }}"
        cmd: |
          {{ ansible_playbook_python | quote }} -m tests.sandbox --clouds "$OS_CLIENT_CONFIG_FILE" \
            </dev/null >"$MOLECULE_EPHEMERAL_DIRECTORY/sandbox.log" 2>&1 &
          echo $! >"$MOLECULE_EPHEMERAL_DIRECTORY/sandbox.pid"
          until test -f "$OS_CLIENT_CONFIG_FILE"; do kill -0 $! || exit 1; sleep 0.1; done
      timeout: 60
