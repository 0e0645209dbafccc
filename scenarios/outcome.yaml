description: After a client's user.define_outcome, the grader asks for a revision, then stops at a hold.
agents:
  "*":
    grades:
      - {result: needs_revision, explanation: The second line is too long., heartbeats: 1}
      - {result: satisfied, hold: grading}
    turns:
      - script: [say: A first draft.]
      - script: [say: A better draft.]
