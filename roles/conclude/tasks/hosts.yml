---
- name: Add the servers as hosts
  ansible.builtin.add_host:
    name: "{{ hearth_host.name }}"
    groups: "{{ [] if hearth_host.action == 'delete' else hearth_host.groups }}"
    # An address that the user's own inventory gives stays. One that was added here follows its server.
    ansible_host: >-
      {{ hostvars[hearth_host.name].ansible_host
         if hostvars[hearth_host.name].ansible_host | default('') not in ['', hostvars[hearth_host.name].hearth_added_address | default('')]
         else hearth_host.ansible_host | default(omit, true) }}
    hearth_added_address: "{{ hearth_host.ansible_host }}"
    hearth: "{{ hearth_host.hearth }}"
  loop: "{{ hearth_servers }}"
  loop_control:
    loop_var: hearth_host
    label: "{{ hearth_host.name }}"
  changed_when: false

- name: Tell SSH about their host keys
  ansible.builtin.import_tasks: host_keys.yml
