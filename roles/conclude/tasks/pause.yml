---
- name: Attend to one pause
  when:
    - hearth_result.paused is truthy
    - hearth_result.paused.reason in hearth_run.attends + ['deployments']
  block:
    - name: Run the user's tasks for this pause
      ansible.builtin.include_tasks: users_tasks.yml
      vars:
        hearth_view: "{{ hearth_result }}"
      loop: >-
        {{ (['on_hook'] if hearth_result.paused.hook else [])
           + (['after_batch'] if hearth_result.paused.done and hearth_run.after_batch else [])
           + (['before_batch'] if hearth_result.paused.next and hearth_run.before_batch else []) }}
      loop_control:
        loop_var: hearth_occasion

    - name: Run the deployments over SSH
      when: hearth_result.paused.reason == 'deployments'
      block:
        - name: Note whose turn it is
          ansible.builtin.set_fact:
            hearth_attending: deployments

        - name: Run the configs
          ansible.builtin.include_tasks: over_ssh.yml

    - name: Go on with the run
      ansible.builtin.include_tasks: resume_{{ hearth_run.module }}.yml
