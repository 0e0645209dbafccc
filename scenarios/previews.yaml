# A stream opened with event_deltas sees the message being written. Before a hold, the text is
# previewed at once and stored only afterwards, so an interrupt loses it.
agents:
  "*":
    script:
      - think
      - say: This answer arrives a few words at a time.
      - hold: writing
