---
# For hearth_before_batch. kubectl runs on the controller, and each node has its server's name in Nova.
- name: Move the pods off the batch
  ansible.builtin.command:
    argv:
      - kubectl
      - drain
      - --ignore-daemonsets
      - --delete-emptydir-data
      - --timeout=10m
      - --
      - "{{ hostvars[item].hearth.name }}"
  loop: "{{ hearth_batch_hosts }}"
  changed_when: true
