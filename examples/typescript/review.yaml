environments: [env_team]
agents:
  lead:
    id: agent_lead
    script:
      - delegate: {reviewer: Review <<message>>}
      - say: <<reports.reviewer>>
  reviewer:
    config:
      tools:
        - type: agent_toolset_20260401
          default_config: {permission_policy: {type: always_ask}}
    script:
      - tool:
          name: bash
          input: {command: git diff}
          if_denied: {script: [report: I could not look.], optional: true}
      - report: Looks fine.
