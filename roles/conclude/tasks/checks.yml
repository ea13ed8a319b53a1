---
# Leaves hearth_trouble empty, or with what went wrong.
- name: Say what an unreachable host would mean
  ansible.builtin.debug:
    msg: >-
      If a host is unreachable in the tasks that follow, Ansible ends this play and the run stays paused. Then run
      the same play again to go on, or the role hearth.openstack.rollback to undo the run.
  when:
    - hearth_run.attends | length > 0 or hearth_run.tasks is truthy
    - not (hearth_handed_over | bool and ansible_play_hosts_all | length > 1)

- name: Run the user's tasks
  block:
    - name: Expect the worst, since no rescue follows an unreachable host
      ansible.builtin.set_fact:
        hearth_trouble: a host is unreachable, as the task above says. If its host key has changed, set hearth_host_keys

    - name: Add the servers as hosts
      ansible.builtin.include_tasks: hosts.yml
      vars:
        hearth_servers: "{{ hearth_result | hearth.openstack.hosts }}"
      when: hearth_result.paused is truthy

    - name: Catch up with an earlier rollback
      ansible.builtin.include_tasks: owed.yml
      vars:
        hearth_owed: "{{ hearth_first_result.owed_deployments }}"
      when: hearth_first_result.owed_deployments > 0

    - name: Go through the pauses
      ansible.builtin.import_tasks: pauses.yml

    - name: Verify the run before its commit
      ansible.builtin.include_tasks: users_tasks.yml
      vars:
        hearth_occasion: verify
        hearth_view: "{{ hearth_result }}"
      when:
        - hearth_run.tasks is truthy
        - hearth_result.awaits_finalize

    - name: Note that all went well
      ansible.builtin.set_fact:
        hearth_trouble: ""

  rescue:
    - name: Note what failed
      ansible.builtin.set_fact:
        hearth_trouble: >-
          {{ [ansible_failed_result.msg | default('see the task above', true),
              (ansible_failed_result | hearth.openstack.host_key_advice).rstrip('.')] | select | join('. ') }}
