# One agent, with an answer for each kind of message. "*" serves an agent of any name.
agents:
  "*":
    turns:
      - when: {regex: "weather in (?P<city>\\w+)"}
        repeat: true
        script:
          - think
          - say: It is sunny in <<city>>.
      - repeat: true # no `when`, so it takes every other message
        script:
          - say: "You said: <<message>>"
