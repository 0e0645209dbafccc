# In a self-hosted environment, the client's worker runs the built-in tools and sends their results.
environments: [{id: env_own, config: {type: self_hosted}}]
agents:
  builder:
    id: agent_builder
    script:
      - tool: {name: glob, input: {pattern: "*.md"}, as: found}
      - say: "Found: <<found>>"
