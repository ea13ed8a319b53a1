---
# Written by tools/role_specs.py from the modules' documentation.
argument_specs:
  main:
    short_description: Delete a stack
    description:
      - The variables are the options of M(hearth.openstack.stack) with C(hearth_) in front. A blank one is unset.
      - The module's result is registered as C(hearth_result).
    version_added: 1.0.0
    author: The hearth.openstack contributors
    options:
      hearth_api_timeout:
        description:
          - Seconds to wait for the answer to one call.
          - Type C(int), or text that reads as one.
        type: raw
      hearth_auth:
        description:
          - What the authentication plugin needs, such as C(auth_url), C(username), C(password) and C(project_name).
          - It is never logged.
          - Type C(dict), or text that reads as one.
        type: raw
      hearth_auth_type:
        description:
          - The authentication plugin, such as V(password) or V(v3applicationcredential).
        type: raw
      hearth_ca_cert:
        description:
          - The path of a CA bundle to verify them with.
        type: raw
      hearth_client_cert:
        description:
          - The path of a client certificate.
        type: raw
      hearth_client_key:
        description:
          - The path of that certificate's key.
        type: raw
      hearth_cloud:
        description:
          - The name of a cloud in C(clouds.yaml), or a dict like an entry of that file.
          - With no connection option, the E(OS_CLOUD) and other C(OS_*) variables, or the only cloud in C(clouds.yaml),
            serve.
        type: raw
      hearth_concurrency:
        description:
          - The most calls in flight. By default it is tuned for each service.
          - Type C(int), or text that reads as one.
        type: raw
      hearth_deployments:
        description:
          - How software deployments reach the servers. It is stored with the stack until it is given again. At
            first it is V(agent).
          - V(agent) - Heat's agent os-collect-config, in the image, polls a Swift temporary URL.
          - V(ssh) - The run pauses, and the role runs the C(script) and C(ansible) configs on the servers. It needs
            no agent and no Swift.
        type: raw
      hearth_directory:
        description:
          - The folder that relative paths start from. The collection's playbooks use the working directory.
        type: raw
      hearth_host_keys:
        description:
          - How SSH knows the servers that your tasks log in to. V(by_address) is SSH's own way, in which a replaced
            server has a changed key. With V(by_server) each server is a host of its own, trusted on first use.
            V(console) accepts only the keys that cloud-init printed to the console. By default the inventory's
            C(host_keys), or else V(by_address).
        type: raw
      hearth_import:
        description:
          - Addresses, each with the id of an object that exists. The stack takes the object over, and does not
            make one.
          - In the place of an id, a dict with the keys C(stack) and C(address) takes a resource, a group or a nested
            stack from another stack in the same C(hearth_state_store).
          - A difference that would replace or rebuild the object is refused, unless C(hearth_replace) names it.
          - It may stay in the playbook afterwards.
          - Type C(dict), or text that reads as one.
        type: raw
      hearth_interface:
        description:
          - Which endpoints of the catalog to use. By default those that the cloud's settings name, or the public
            ones.
          - One of V(public), V(internal), V(admin).
        type: raw
      hearth_lock_timeout:
        description:
          - Seconds to wait for another run on the same stack. By default E(HEARTH_LOCK_TIMEOUT), or else 300.
          - Type C(int), or text that reads as one.
        type: raw
      hearth_lost_state:
        description:
          - With C(hearth_state=absent) or C(hearth_state=abandoned), what to do when objects carry the stack's
            marker but its state is gone.
          - V(refuse) - Fail, and list the objects.
          - V(delete) - Delete the objects.
          - V(abandon) - Take the markers off, and leave the objects.
          - By default V(refuse).
        type: raw
      hearth_message:
        description:
          - Says why the change is made, such as a ticket's number. The stack's history and events keep it, beside
            who made it.
        type: raw
      hearth_name:
        description:
          - The stack's name.
        type: raw
        required: true
      hearth_plan_digest:
        description:
          - Run only the plan with this digest, from M(hearth.openstack.stack_diff) or from check mode.
          - Any other plan is refused before a write, with what differs. An empty digest is an error.
          - If the run does not end, the same task with the same digest may finish it.
        type: raw
      hearth_previous_state_passphrase:
        description:
          - The passphrase that the state has now, while C(hearth_state_passphrase) gives the new one.
          - By default E(HEARTH_PREVIOUS_STATE_PASSPHRASE).
        type: raw
      hearth_region_name:
        description:
          - The region. A stack belongs to one project and one region.
        type: raw
      hearth_rollback:
        description:
          - Undo a failed run at once. With V(false) it stays to be inspected, continued or rolled back.
          - Type C(bool), or text that reads as one.
          - By default V(true).
        type: raw
      hearth_sdk_log_level:
        description:
          - How much goes into that file. At V(DEBUG) it holds request bodies, and so may hold secrets.
          - One of V(INFO), V(DEBUG).
          - By default V(INFO).
        type: raw
      hearth_sdk_log_path:
        description:
          - A file for the log of openstacksdk.
        type: raw
      hearth_state:
        description:
          - V(abandoned) forgets the stack and leaves its resources. By default they are deleted.
        type: raw
      hearth_state_passphrase:
        description:
          - Encrypts and authenticates the state. By default E(HEARTH_STATE_PASSPHRASE).
        type: raw
      hearth_state_store:
        description:
          - Where the stacks' state lives, as V(swift://CONTAINER), a V(postgresql://) URL or a directory.
          - By default E(HEARTH_STATE_STORE), or else V(swift://hearth), or V(swift://hearth-PROJECT_ID) where another
            project has that name.
          - Where the cloud has no object store the default is C(~/.local/state/hearth), with a warning. Under AWX
            that is refused.
        type: raw
      hearth_timeout:
        description:
          - Seconds for a run that changes the cloud. A rollback gets as long again.
          - Type C(int), or text that reads as one.
          - By default V(3600).
        type: raw
      hearth_validate_certs:
        description:
          - Whether to verify the certificates of the APIs.
          - Type C(bool), or text that reads as one.
        type: raw
      hearth_wait:
        description:
          - Accepted for playbooks written for C(openstack.cloud). A run always lasts until it is done, and V(false)
            draws a warning.
          - Use Ansible's C(async) to run in the background.
          - Type C(bool), or text that reads as one.
          - By default V(true).
        type: raw
