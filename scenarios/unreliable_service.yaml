# The team, on a bad day: every quirk that the service has shown, a lost reply and a dropped stream.
extends: team
quirks: all
faults:
  - {request: sessions.events.send, status: 500, applied: true} # done, but the reply is lost
  - {stream: primary, after: session.thread_created, cut: reset}
