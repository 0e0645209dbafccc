# The service creates this agent itself, so the scenario only says what it does.
agents:
  support:
    script:
      - tool:
          name: bash
          input: {command: systemctl restart printer}
          if_denied:
            optional: true # Not every test denies the command.
            script:
              - say: Please restart the printer by hand.
      - say: The printer works again.
