---
# Sets up plan -> approval -> deploy in AWX, with a survey made from the template's parameters.
# Needs the awx.awx collection, and the CONTROLLER_* variables that it logs in with.
- name: Set up the workflow
  hosts: localhost
  gather_facts: false
  vars:
    stack: shop
    organization: Default
    project: Infrastructure
    inventory: Localhost
    credential: OpenStack
    execution_environment: hearth
  tasks:
    - name: Read the template's parameters
      hearth.openstack.template_info:
        template: ../web/web.yaml
      register: described

    - name: Make the job templates
      awx.awx.job_template:
        name: "{{ stack }} {{ item }}"
        organization: "{{ organization }}"
        project: "{{ project }}"
        playbook: examples/awx/{{ item }}.yml
        inventory: "{{ inventory }}"
        credentials: ["{{ credential }}"]
        execution_environment: "{{ execution_environment }}"
      loop: [plan, deploy]

    - name: Make the workflow
      awx.awx.workflow_job_template:
        name: "{{ stack }}"
        organization: "{{ organization }}"
        extra_vars:
          hearth_name: "{{ stack }}"
          hearth_template: examples/web/web.yaml
        survey_enabled: "{{ described.survey is mapping }}"
        survey_spec: "{{ described.survey or omit }}"

    - name: Add the deploy
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ stack }}"
        organization: "{{ organization }}"
        identifier: deploy
        unified_job_template: "{{ stack }} deploy"

    - name: Put the approval before it
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ stack }}"
        organization: "{{ organization }}"
        identifier: approve
        approval_node:
          name: Apply the plan to {{ stack }}
          description: The plan is in the output of the job before this one.
          timeout: 86400
        success_nodes: [deploy]

    - name: Put the plan before that
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ stack }}"
        organization: "{{ organization }}"
        identifier: plan
        unified_job_template: "{{ stack }} plan"
        success_nodes: [approve]
