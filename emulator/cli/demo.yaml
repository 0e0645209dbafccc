# The demo opens every child's stream, so a child may wait as long as that takes.
timing: {child_grace: 1m}
environments: [env_demo]
agents:
  lead:
    id: agent_lead
    script:
      - delegate: {reviewer: "Review: <<message>>", tester: Run the whole test suite}
      - say: "The reviewer says: <<reports.reviewer>>"
  reviewer:
    config:
      tools:
        - type: agent_toolset_20260401
          configs: [{name: bash, permission_policy: {type: always_ask}}]
    script:
      - tool: {name: bash, input: {command: git diff}, result: 1 file changed}
      - report: Looks fine.
  tester:
    script:
      - hold: testing
      - report: 12 passed.
