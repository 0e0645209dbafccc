# The first request fails and is retried. A client that takes every session.error for fatal gives up.
agents:
  "*":
    script:
      - error: model_overloaded_error
      - compact
      - say: It worked the second time.
