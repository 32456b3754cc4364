- pipeline: notify-on-failure
  actions:
    - action: Plan
      type: TERRAFORM_PLAN
      working_directory: examples/recipes/infra
    - action: Apply
      type: TERRAFORM_APPLY
      working_directory: examples/recipes/infra
    - action: Alert
      type: BUILD
      trigger_time: ON_FAILURE
      timeout: 60
      execute_commands:
        - >-
          curl --fail --silent --show-error "$ALERT_URL"
          --data-urlencode "title=$BUDDY_PIPELINE_NAME failed at $BUDDY_FAILED_ACTION_NAME"
          --data-urlencode "link=$BUDDY_RUN_URL"
          --data-urlencode "log=$BUDDY_FAILED_ACTION_LOGS"
