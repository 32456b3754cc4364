- pipeline: infra
  stacks:
    directories: [envs/*/*]
  events: [{type: PULL_REQUEST}, {type: PUSH}]
  actions:
    - {action: Plan, type: TERRAFORM_PLAN}
    - {action: Approve, type: WAIT_FOR_APPLY}
    - {action: Apply, type: TERRAFORM_APPLY}
