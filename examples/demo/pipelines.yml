# Both pipelines work on the same kept state, since they share a working directory.
- pipeline: deploy
  name: Deploy release 2
  variables:
    - key: TF_VAR_release
      value: "2"
  actions:
    - action: Plan
      type: TERRAFORM_PLAN
      tool: OPENTOFU
      rules:
        - name: The database is replaced
          expression: plan.resources.exists(r, r.name == "database" && r.change_type == "DESTROY_CREATE")
          effect: WARN
    - action: Approve
      type: WAIT_FOR_APPLY
      description: "Release $TF_VAR_release: $BUDDY_ACTION_TF_PLAN_SUMMARY"
    - action: Apply
      type: TERRAFORM_APPLY
      tool: OPENTOFU

- pipeline: reset
  name: Go back to release 1
  variables:
    - key: TF_VAR_release
      value: "1"
  actions:
    - action: Plan
      type: TERRAFORM_PLAN
      tool: OPENTOFU
    - action: Apply
      type: TERRAFORM_APPLY
      tool: OPENTOFU
