# With {"type": "self"} in its roster, a coordinator can spawn copies of itself. They run `self`.
environments: [env_team]
agents:
  researcher:
    id: agent_researcher
    script:
      - delegate: {agent: self, task: Look into <<message>>, copies: 3}
      - say: <<reports.self>>
  self:
    script:
      - report: Found a source.
