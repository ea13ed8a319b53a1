---
# For hearth_after_batch and hearth_after_rollback. If a server does not answer, the roll is undone.
- name: Wait until the batch serves
  ansible.builtin.uri:
    url: http://{{ hostvars[item].ansible_host }}/
    timeout: 2
  delegate_to: "{{ hearth_name }}.balancer"
  loop: "{{ hearth_batch_hosts }}"
  register: page
  until: page.status == 200
  retries: "{{ web_retries | default(150) }}"
  delay: 2

# Marking it up spares the wait for HAProxy's own checks, during which the next batch would be drained too.
- name: Send it requests again
  ansible.builtin.command:
    cmd: socat - /run/haproxy/admin.sock
    stdin: set server web/{{ hostvars[item].hearth.name }} state ready; set server web/{{ hostvars[item].hearth.name }} health up
  delegate_to: "{{ hearth_name }}.balancer"
  become: true
  loop: "{{ hearth_batch_hosts }}"
  register: answer
  changed_when: true
  failed_when: answer.rc != 0 or answer.stdout | trim | length > 0
