# The same review as a workflow run. The reviewer's first reply brings two idles for one call.
environments: [env_team]
agents:
  lead:
    id: agent_lead
    turns:
      - {when: Stop the workflow runs, script: [stop_workflow: review], optional: true}
      - script:
          - workflow:
              name: review
              phases:
                - {name: Read, delegate: {reviewer: Review <<message>>}}
                - {name: Test, delegate: {tester: Run the tests}}
          - say: "Review: <<reports.reviewer>> Tests: <<reports.tester>>"
  reviewer:
    config:
      tools:
        - type: agent_toolset_20260401
        - type: custom
          name: owner
          description: Says who owns a file.
          input_schema: {type: object}
    script:
      - tool:
          - {name: bash, input: {command: git diff}, result: 1 file changed}
          - {name: owner, input: {path: login.py}, as: owner}
      - report: Ask <<owner>>.
  tester:
    script:
      - hold: testing
      - report: 12 passed.
