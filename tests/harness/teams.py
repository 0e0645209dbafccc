"""Scenarios that several test files share."""

# Once it is at rest, one child is running, one waits for the client and one has finished.
TEAM = """
agents:
  lead:
    script:
      - delegate: {busy: x, blocked: x, done: x}
      - say: "[<<reports.busy>>] [<<reports.blocked>>]"
  busy: {script: [hold: busy, report: Busy]}
  blocked: {config: ASKS, script: [tool: [bash, lookup], report: Blocked]}
  done: {script: []}
"""
CHATTY = """
agents:
  a:
    config: ASKS
    turns:
      - {when: status, repeat: true, script: [say: Waiting]}
      - script: [tool: [lookup, lookup], say: Finished]
"""
WITH_CHILD = """
agents:
  lead:
    turns:
      - {when: status, script: [say: Waiting]}
      - script: [delegate: {child: x}, say: Done]
  child: {config: CUSTOM, script: [tool: %s]}
"""
