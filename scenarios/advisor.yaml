# A consultation is a thread that ends by itself. Advice from Opus 5 and later is redacted.
environments: [env_team]
agents:
  architect:
    id: agent_architect
    config:
      model: claude-sonnet-5
      multiagent: {type: coordinator, agents: [{type: advisor, model: claude-opus-4-8}]}
    script:
      - advise: Use a queue.
      - say: We will use a queue.
