# A coordinator with a reviewer and a tester. The ids make the agents and the environment exist
# already; a client may as well create its own under the same names.
environments: [env_team]
agents:
  lead:
    id: agent_lead
    script:
      - delegate: {reviewer: Review <<message>>, tester: Run the tests}
      - say: "Review: <<reports.reviewer>> Tests: <<reports.tester>>"
  reviewer:
    script:
      - tool: {name: bash, input: {command: git diff}, result: 1 file changed}
      - report: Looks fine.
  tester:
    script:
      - report: 12 passed.
