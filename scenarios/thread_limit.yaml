# A session has at most 25 children, idle ones included. The 26th spawn leaves no event.
environments: [env_team]
agents:
  dispatcher:
    id: agent_dispatcher
    script:
      - delegate: {agent: worker, task: Take one item, copies: 26}
      - say: All reports are in.
  worker:
    script:
      - report: Done.
