# A run's phases follow each other, and the server archives their threads. With a budget of 100
# cents the run pauses in its first phase; with the message "break", it fails.
environments: [env_team]
agents:
  auditor:
    id: agent_auditor
    turns:
      - when: break
        script:
          - workflow: {name: audit, phases: [{name: Scan, error: program_error}]}
      - script:
          - workflow:
              name: audit
              phases:
                - {name: Scan, delegate: {agent: scanner, task: Scan a module, copies: 2}}
                - {name: Summarise, delegate: {writer: <<reports.scanner>>}}
          - say: "The audit <<reports.audit>>: <<reports.writer>>"
  scanner:
    script:
      - usage: {output_tokens: 50000}
      - tool: bash
      - report: Clean.
  writer:
    script:
      - report: no findings.
