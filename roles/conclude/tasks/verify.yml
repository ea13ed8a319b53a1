---
- name: Verify, then commit or roll back
  vars:
    hearth_verification: "{{ lookup('hearth.openstack.options', 'verify') }}"
    hearth_servers: "{{ hearth_result | hearth.openstack.hosts }}"
    hearth_hosts: "{{ hearth_servers | rejectattr('action', '==', 'delete') | map(attribute='name') | list }}"
    hearth_leaving_hosts: "{{ hearth_servers | selectattr('action', '==', 'delete') | map(attribute='name') | list }}"
    hearth_new_hosts: >-
      {{ hearth_servers | selectattr('action', 'in', ['create', 'replace', 'rebuild']) | map(attribute='name') | list }}
  block:
    - name: Run the verification
      block:
        - name: Add the servers as hosts
          ansible.builtin.add_host:
            name: "{{ hearth_host.name }}"
            groups: "{{ [] if hearth_host.action == 'delete' else hearth_host.groups }}"
            # An address that the user's own inventory gives stays.
            ansible_host: >-
              {{ hostvars[hearth_host.name].ansible_host | default(hearth_host.ansible_host) | default(omit, true) }}
            hearth: "{{ hearth_host.hearth }}"
          loop: "{{ hearth_servers }}"
          loop_control:
            loop_var: hearth_host
            label: "{{ hearth_host.name }}"
          changed_when: false

        - name: Tell SSH about their host keys
          ansible.builtin.import_tasks: host_keys.yml

        - name: Run the tasks of hearth_verify
          ansible.builtin.include_tasks: "{{ hearth_verification.tasks }}"

      rescue:
        - name: Roll the run back
          hearth.openstack.stack_rollback:
            name: "{{ hearth_name }}"
          module_defaults:
            hearth.openstack.stack_rollback: "{{ lookup('hearth.openstack.options', 'common') }}"
          register: hearth_undone
          when: hearth_verification.rollback

        - name: Report the failed verification
          ansible.builtin.fail:
            msg: >-
              Verification failed: {{ ansible_failed_result.msg | default('see the task above') | hearth.openstack.printable }}.
              {{ ansible_failed_result | hearth.openstack.host_key_advice }}
              {{ ('The run was rolled back' ~ (', except for this:' if hearth_undone.not_undone else '.'))
              if hearth_verification.rollback
              else 'The run is not committed: undo it with the rollback role, or commit it with hearth_state=finalized.' }}
              {{ hearth_undone.not_undone | default([]) | join(' ') | hearth.openstack.printable }}

    - name: Commit the run
      hearth.openstack.stack:
        name: "{{ hearth_name }}"
        state: finalized
      module_defaults:
        hearth.openstack.stack: "{{ lookup('hearth.openstack.options', 'common') }}"
      register: hearth_commit
      when: hearth_verification.finalize

    - name: Bring the result up to date
      ansible.builtin.set_fact:
        hearth_result: >-
          {{ hearth_result | combine({
               'stack': hearth_commit.stack, 'outputs': hearth_commit.outputs,
               'revision': hearth_commit.revision, 'awaits_finalize': false}) }}
      when: hearth_verification.finalize
