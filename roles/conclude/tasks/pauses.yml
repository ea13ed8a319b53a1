---
# A loop and not a recursion, which Python would end after some hundred batches.
- name: Go through the pauses
  ansible.builtin.include_tasks: pause.yml
  loop: "{{ range(1, hearth_result.pauses + 1) | list }}"
  loop_control:
    loop_var: hearth_pause_number
    label: pause {{ hearth_pause_number }}
