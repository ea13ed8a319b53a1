---
- name: Undo the run that a check has failed
  vars:
    # A module that fails has rolled back by itself, and a hook after a delete comes after the commit.
    hearth_is_committed: "{{ hearth_result.paused.hook | default('') == 'post-delete' }}"
    hearth_undoes: "{{ hearth_run.rollback and hearth_result is not failed and not hearth_is_committed | bool }}"
    hearth_view: "{{ hearth_undone if hearth_undoes | bool else hearth_result }}"
    # A pause hands out the next batch together with the check that must pass before that is drained.
    hearth_undrained: >-
      {{ hearth_result.paused.next | map(attribute='address') | list
         if hearth_failed_in == 'after_batch' and hearth_undoes | bool and not hearth_result.paused.repeated else [] }}
    hearth_restored: "{{ hearth_view.disturbed | default([]) | rejectattr('address', 'in', hearth_undrained) | list }}"
  block:
    - name: Note what has failed
      ansible.builtin.set_fact:
        hearth_failed_in: "{{ hearth_attending }}"

    - name: Roll the run back
      hearth.openstack.stack_rollback:
        name: "{{ hearth_name }}"
      module_defaults:
        hearth.openstack.stack_rollback: "{{ lookup('hearth.openstack.options', 'common') }}"
      register: hearth_undone
      when: hearth_undoes | bool

    - name: Put the servers back in service, and report
      block:
        - name: Finish the rollback over SSH
          ansible.builtin.include_tasks: owed.yml
          vars:
            hearth_owed: "{{ hearth_view.owed_deployments }}"
          when: hearth_view.owed_deployments | default(0) > 0

        - name: Put the servers back in service
          ansible.builtin.include_tasks: users_tasks.yml
          vars:
            hearth_occasion: after_rollback
          when:
            - hearth_run.after_rollback is truthy
            - hearth_restored | length > 0

      always:
        - name: Report the failure
          vars:
            hearth_where: >-
              {{ 'Verification' if hearth_failed_in == 'verify'
                 else 'The hook ' ~ hearth_result.paused.hook ~ ' of ' ~ hearth_result.paused.address if hearth_failed_in == 'on_hook'
                 else 'The drain of batch ' ~ (hearth_result.paused.batch + 1) if hearth_failed_in == 'before_batch'
                 else 'The check of batch ' ~ hearth_result.paused.batch if hearth_failed_in == 'after_batch'
                 else 'Running the deployments' if hearth_failed_in == 'deployments'
                 else 'Adding the hosts' }}
            hearth_outcome: >-
              {{ ('The run was rolled back' ~ (', except for this:' if hearth_undone.not_undone else '.')) if hearth_undoes | bool
                 else 'The run is committed. Run this again to repeat the hook.' if hearth_is_committed | bool
                 else 'The run stays paused: run this again to go on, or undo it with the rollback role.' if hearth_result.paused
                 else 'The run is not committed: undo it with the rollback role, or commit it with hearth_state=finalized.' }}
          ansible.builtin.fail:
            msg: >-
              {{ hearth_trouble if hearth_result is failed else
                 [hearth_where ~ ' failed: ' ~ hearth_trouble ~ '.', hearth_outcome, hearth_undone.not_undone | default([])]
                 | flatten | join(' ') | hearth.openstack.printable }}
