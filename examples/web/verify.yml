---
# For hearth_verify. If a new server does not serve, the old ones come back.
# Use it with hearth_host_keys=by_server, since a new server has the old address and a new key.
- name: Wait for the new servers
  ansible.builtin.wait_for_connection:
    timeout: 300
  delegate_to: "{{ item }}"
  loop: "{{ hearth_new_hosts }}"

- name: Check that nginx runs on them
  ansible.builtin.command: systemctl is-active nginx # noqa: command-instead-of-module
  delegate_to: "{{ item }}"
  loop: "{{ hearth_new_hosts }}"
  register: nginx
  until: nginx.rc == 0
  retries: 30
  changed_when: false
