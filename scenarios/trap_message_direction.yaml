# Direction is relative to the stream. The reviewer's own stream opens with
# agent.thread_message_received, which is its task arriving. The hold shows that it has not finished.
extends: team
agents:
  reviewer:
    script:
      - hold: reading
      - report: Looks fine.
