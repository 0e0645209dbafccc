# With multiagent_20261001, a coordinator can define an agent on the spot. It has the same tools.
environments: [env_team]
agents:
  planner:
    id: agent_planner
    script:
      - delegate: {agent: scout, task: Look around, inline: true}
      - say: <<reports.scout>>
  scout:
    script:
      - report: All clear.
