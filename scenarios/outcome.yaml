# Send user.define_outcome. The grader asks for one revision, then stops at a hold.
agents:
  "*":
    grades:
      - {result: needs_revision, explanation: The second line is too long., heartbeats: 1}
      - {result: satisfied, hold: grading}
    turns:
      - script: [say: A first draft.]
      - script: [say: A better draft.]
