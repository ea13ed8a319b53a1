---
# For hearth_after_batch and hearth_after_rollback. The server's user data must join it to the cluster.
- name: Wait for the servers
  ansible.builtin.wait_for_connection:
    timeout: 300
  delegate_to: "{{ item }}"
  loop: "{{ hearth_batch_hosts }}"

- name: Read which boot each one is in
  ansible.builtin.command: cat /proc/sys/kernel/random/boot_id
  delegate_to: "{{ item }}"
  loop: "{{ hearth_batch_hosts }}"
  register: boots
  changed_when: false

# Kubernetes shows the old server as Ready for a while after it has stopped.
- name: Wait until the node is Ready in that boot
  ansible.builtin.command:
    argv:
      - kubectl
      - get
      - node
      - --output=jsonpath={.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status}
      - --
      - "{{ hostvars[item.item].hearth.name }}"
  loop: "{{ boots.results }}"
  loop_control:
    label: "{{ item.item }}"
  register: node
  until: node.stdout == item.stdout ~ ' True'
  retries: 60
  delay: "{{ node_delay | default(10) }}"
  changed_when: false

- name: Let pods run there again
  ansible.builtin.command:
    argv: [kubectl, uncordon, --, "{{ hostvars[item].hearth.name }}"]
  loop: "{{ hearth_batch_hosts }}"
  changed_when: true
