timing: instant
environments: [env]
agents:
  lead:
    id: lead
    config: lead.agent.yaml
    script: [say: Hello]
