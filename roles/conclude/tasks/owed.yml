---
- name: Run the configs that a rollback has left
  ansible.builtin.include_tasks: over_ssh.yml
  loop: "{{ range(1, hearth_owed | int + 1) | list }}"
  loop_control:
    loop_var: hearth_owed_number
    label: config {{ hearth_owed_number }}
