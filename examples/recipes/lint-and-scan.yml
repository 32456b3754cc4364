- pipeline: lint-and-scan
  events:
    - type: PULL_REQUEST
    - type: PUSH
  actions:
    - action: Lint
      type: BUILD
      working_directory: examples/recipes/infra
      execute_commands:
        - tflint --force --format sarif >"$PLANWARD_SARIF"
    - action: Plan
      type: TERRAFORM_PLAN
      working_directory: examples/recipes/infra
    - action: Scan
      type: BUILD
      execute_commands:
        - |
          if grep -q '"type":"local-exec"' "$PLANWARD_PLAN_JSON"; then
            echo "This configuration runs commands on the node." >"$PLANWARD_REPORT"
            exit 1
          fi
      ignore_errors: true
    - action: Approve
      type: WAIT_FOR_APPLY
      trigger_conditions:
        - trigger_condition: VAR_IS_NOT
          trigger_variable_key: BUDDY_ACTION_TF_PLAN_RISK
          trigger_variable_value: NONE
    - action: Apply
      type: TERRAFORM_APPLY
      working_directory: examples/recipes/infra
