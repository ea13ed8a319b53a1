---
- name: Note what there is to run
  ansible.builtin.set_fact:
    hearth_run: "{{ lookup('hearth.openstack.options', 'verify') | combine({'module': hearth_module}) }}"
    hearth_first_result: "{{ hearth_result }}"
    hearth_attending: ""
    hearth_trouble: "{{ hearth_result.msg if hearth_result is failed else '' }}"
    hearth_handed_over: "{{ hearth_has_more_plays | default(false) and hearth_result is not failed }}"

# Ansible ends a playbook when all hosts of a play are lost, and an unreachable delegate loses the host that delegated.
# So the next plays get a second host, for which no task runs. It is one that the role would add anyway.
- name: Choose a host that outlasts an unreachable one
  vars:
    hearth_coming: >-
      {{ hearth_result.batches | map(attribute='servers') | flatten | list }}
    hearth_candidates: >-
      {{ hearth_result | combine({'servers': hearth_result.servers[:1] or [{'address': hearth_coming[0]}]})
         | hearth.openstack.hosts }}
  ansible.builtin.add_host:
    name: "{{ hearth_candidates[0].name }}"
    groups: hearth_lookout
  changed_when: false
  when:
    - hearth_handed_over | bool
    - hearth_result.servers | length > 0 or hearth_coming | length > 0

- name: Run the checks here
  when: not hearth_handed_over | bool
  block:
    - name: Run the user's tasks
      ansible.builtin.include_tasks: checks.yml
      when: hearth_result is not failed

    - name: Commit or roll back
      ansible.builtin.include_tasks: ending.yml
