environments: [env_team]
agents:
  lead:
    id: agent_lead
    script:
      - delegate: {reviewer: Review <<message>>, tester: Run the tests}
      - say: "Review: <<reports.reviewer>> Tests: <<reports.tester>>"
  reviewer:
    config:
      tools:
        - type: agent_toolset_20260401
          configs: [{name: bash, permission_policy: {type: always_ask}}]
        - type: custom
          name: owner
          description: Says who owns a file.
          input_schema: {type: object}
    script:
      - tool:
          - {name: bash, input: {command: git diff}, result: 1 file changed}
          - {name: owner, input: {path: login.py}, as: owner}
      - hold: reading
      - report: Ask <<owner>>.
  tester:
    script:
      - hold: testing
      - report: 12 passed.
