---
# Written by tools/role_specs.py from the modules' documentation.
argument_specs:
  main:
    short_description: Write a template for objects that no stack holds
    description:
      - The variables are the options of M(hearth.openstack.stack_export) with C(hearth_) in front. A blank one
        is unset.
      - The module's result is registered as C(hearth_result).
    version_added: 1.1.0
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
      hearth_dest:
        description:
          - Where the template goes on the controller. For V(shop.yaml), the ids go to V(shop.import.yml), as C(hearth_import).
            A path with no extension is a folder, which gets V(template.yaml) and V(import.yml). A file with other
            content is never overwritten. By default both are only shown.
        type: raw
      hearth_directory:
        description:
          - The folder that relative paths start from. The collection's playbooks use the working directory.
        type: raw
      hearth_ids:
        description:
          - Only these objects, and what belongs to them. A keypair or a container is given by its name.
          - A server brings its ports, floating IPs and volumes, a network its subnets, a router its interfaces
            and routes, and a load balancer its parts.
          - By default all objects of the project that no stack holds, and the user's keypairs. V([]) exports nothing.
          - Type C(list), or text that reads as one.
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
      hearth_previous_state_passphrase:
        description:
          - The passphrase that the state has now, while C(hearth_state_passphrase) gives the new one.
          - By default E(HEARTH_PREVIOUS_STATE_PASSPHRASE).
        type: raw
      hearth_region_name:
        description:
          - The region. A stack belongs to one project and one region.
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
