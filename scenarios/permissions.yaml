# Permissions come from the agent's configuration. Under `auto`, `expect` gives the verdict. A custom
# tool can have a policy too. With async_tools on the session, messages are taken while calls are open.
environments: [env_team]
agents:
  operator:
    id: agent_operator
    config:
      mcp_servers: [{type: url, name: docs, url: "https://docs.example.com/mcp"}]
      tools:
        - {type: agent_toolset_20260401, default_config: {permission_policy: {type: auto}}}
        - {type: mcp_toolset, mcp_server_name: docs}
        - type: custom
          name: deploy
          description: Deploys the service.
          input_schema: {type: object}
          permission_policy: {type: always_ask}
    script:
      - tool: {name: bash, input: {command: rm -rf build}, expect: deny}
      - tool: {name: search, server: docs, result: See the runbook.}
      - tool: deploy
      - say: Deployed.
