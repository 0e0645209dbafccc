environments: [cloud, {id: env_own, config: {type: self_hosted}}]
agents:
  lead:
    id: lead
    config: &config
      tools: [{type: custom, name: shout, description: Shouts., input_schema: {type: object}}]
    script:
      - tool: {name: shout, input: {word: kelp}, as: first}
      - delegate: {child: Go}
      - say: <<first>> <<reports.child>>
  child:
    config: *config
    script:
      - tool: {name: shout, input: {word: reef}, as: second}
      - report: <<second>>
