environments: [env_team]
agents:
  lead:
    id: agent_lead
    turns:
      - {when: Stop the workflow runs, script: [stop_workflow: review], optional: true}
      - script:
          - workflow:
              name: review
              phases: [{name: Read, delegate: {reviewer: Review <<message>>}}]
          - say: <<reports.reviewer>>
  reviewer:
    config:
      tools:
        - type: agent_toolset_20260401
          configs: [{name: bash, permission_policy: {type: always_ask}}]
        - {type: custom, name: owner, description: Says who owns a file., input_schema: {type: object}}
    script:
      - tool: [{name: glob, input: {pattern: "*.py"}}, {name: owner, input: {path: login.py}, as: owner}]
      - tool: {name: bash, input: {command: git diff}}
      - report: Ask <<owner>>.
