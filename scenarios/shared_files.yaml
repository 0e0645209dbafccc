# Threads share files and nothing else. The proofreader is told only where to look.
environments: [env_team]
agents:
  author:
    id: agent_author
    script:
      - tool: {name: write, input: {file_path: /workspace/draft.md, content: <<message>>}}
      - delegate: {proofreader: Read /workspace/draft.md}
      - say: <<reports.proofreader>>
  proofreader:
    script:
      - tool: {name: read, input: {file_path: /workspace/draft.md}, as: draft}
      - report: "No typos in: <<draft>>"
