# An interrupt without session_thread_id stops every thread. Both children stay running until
# their holds are released, so a test can stop one and check on the other.
extends: team
agents:
  reviewer:
    script:
      - hold: reading
      - report: Looks fine.
  tester:
    script:
      - hold: testing
      - report: 12 passed.
