---
# For hearth_before_batch. HAProxy runs on the stack's server `balancer`. Its backend `web` has each server under its
# name in Nova.
- name: Send no new requests to the batch
  ansible.builtin.command:
    cmd: socat - /run/haproxy/admin.sock
    stdin: set server web/{{ hostvars[item].hearth.name }} state drain
  delegate_to: "{{ hearth_name }}.balancer"
  become: true
  loop: "{{ hearth_batch_hosts }}"
  register: answer
  changed_when: true
  failed_when: answer.rc != 0 or answer.stdout | trim | length > 0

- name: Wait until its last requests are answered
  ansible.builtin.command:
    cmd: socat - /run/haproxy/admin.sock
    stdin: show stat
  delegate_to: "{{ hearth_name }}.balancer"
  become: true
  loop: "{{ hearth_batch_hosts }}"
  register: stats
  # The columns are the backend, the server, two of the queue, and the open sessions.
  until: stats.stdout is search('(?m)^web,' ~ hostvars[item].hearth.name | regex_escape ~ ',0,[0-9]+,0,')
  retries: 60
  delay: 1
  changed_when: false
