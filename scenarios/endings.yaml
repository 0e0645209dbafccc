description: Turns that end without an answer. Send "refuse", "give up" or "overflow".
agents:
  "*":
    turns:
      - when: refuse
        script: [refuse: {category: cyber}]
      - when: give up
        script: [error: {type: model_rate_limited_error, retry: exhausted}]
      - when: overflow
        script: [error: {message: prompt is too long, retry: terminal}]
