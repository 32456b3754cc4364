- pipeline: import
  variables:
    - {key: ADDRESS, settable: true}
    - {key: ID, settable: true}
  actions:
    - action: Approve
      type: WAIT_FOR_APPLY
      description: Import $ID as $ADDRESS
      prevent_self_approval: true
    - action: Import
      type: TERRAFORM
      working_directory: examples/recipes/infra
      execute_commands:
        - tofu import -input=false -- "$ADDRESS" "$ID"

- pipeline: move
  variables:
    - {key: FROM, settable: true}
    - {key: TO, settable: true}
  actions:
    - action: Approve
      type: WAIT_FOR_APPLY
      description: Move $FROM to $TO
      prevent_self_approval: true
    - action: Move
      type: TERRAFORM
      working_directory: examples/recipes/infra
      execute_commands:
        - tofu state mv -- "$FROM" "$TO"

- pipeline: unlock
  variables:
    - {key: LOCK_ID, settable: true}
  actions:
    - action: Approve
      type: WAIT_FOR_APPLY
      description: Release the lock $LOCK_ID
      prevent_self_approval: true
    - action: Unlock
      type: TERRAFORM
      working_directory: examples/recipes/infra
      execute_commands:
        - tofu force-unlock -force -- "$LOCK_ID"
