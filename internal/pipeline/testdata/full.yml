# Plans pull requests, and applies pushes after a review of anything destructive.
- pipeline: production
  name: Production (Kraków)
  refs: [main, refs/tags/v*]
  events:
    - type: PUSH
      refs:
        - main
    - type: PULL_REQUEST
      branches: [main]
    - type: SCHEDULE
      cron: "0 3 * * 1-5"
      timezone: Europe/Warsaw
  variables:
    - key: TF_VAR_size
      value: 010
      settable: true
    - key: API_TOKEN
      value: "s3cr3t$x"
      encrypted: true
  no_skip_to_most_recent: true
  actions:
    - action: Plan network
      type: TERRAFORM_PLAN
      tool: TERRAFORM
      version: 1.10
      working_directory: network
      additional_args: -var-file=prod.tfvars -target=a.b["x"]
      backend:
        type: ARTIFACT
        artifact: network
      plan_file_variable: NETWORK_PLAN_FILE
      timeout: 600
      rules:
        - name: Keep everything
          expression: |
            plan.counts.destroy > 0 ||
              plan.counts.replace > 0
          effect: WARN
    - action: Review
      type: WAIT_FOR_APPLY
      description: "To be removed: $BUDDY_ACTION_TF_PLAN_DESTROY_RESOURCES"
      prevent_self_approval: true
      trigger_conditions:
        - trigger_condition: OR
          trigger_operands:
            - trigger_condition: VAR_GREATER_THAN
              trigger_variable_key: BUDDY_ACTION_TF_PLAN_DESTROY_COUNT
              trigger_variable_value: "0"
            - trigger_condition: VAR_GREATER_THAN
              trigger_variable_key: BUDDY_ACTION_TF_PLAN_REPLACE_COUNT
              trigger_variable_value: 0
    - action: Apply network
      type: TERRAFORM_APPLY
      tool: TERRAFORM
      working_directory: ./network/
      backend:
        type: ARTIFACT
        artifact: network
      plan_file_path: $NETWORK_PLAN_FILE
