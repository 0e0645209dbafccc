# A thread persists. The follow-up goes to the same reviewer, which remembers its first turn.
environments: [env_team]
agents:
  editor:
    id: agent_editor
    script:
      - delegate: {reviewer: Review login.py}
      - follow_up: {reviewer: Is it safe to merge?}
      - say: <<reports.reviewer>>
  reviewer:
    turns:
      - when: {regex: "Review (?P<file>\\S+)"}
        script: [report: One nit in <<file>>.]
      - when: merge
        script: [report: <<file>> is safe to merge.]
