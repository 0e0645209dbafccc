# A coordinator releases a version with three children. The builder calls a tool of the client's,
# and the migrator needs an approval.
environments: [env_release]
agents:
  lead:
    id: agent_release
    script:
      - say: Starting the release.
      - delegate: {writer: Write the notes, builder: Publish the package, migrator: Migrate}
      - say: Version 1.4.0 is out.
  writer:
    script:
      - tool: {name: bash, input: {command: git log --oneline}, result: 3 commits}
      - report: Three fixes.
  builder:
    config:
      tools:
        - type: custom
          name: publish
          description: Uploads a package, and returns its URL.
          input_schema: {type: object, properties: {file: {type: string}}, required: [file]}
    script:
      - tool: {name: publish, input: {file: app-1.4.0.whl}, as: url}
      - report: Published at <<url>>
  migrator:
    config:
      tools:
        - type: agent_toolset_20260401
          configs: [{name: bash, permission_policy: {type: always_ask}}]
    script:
      - tool: {name: bash, input: {command: ./migrate}, result: 2 tables changed}
      - report: Migrated.
