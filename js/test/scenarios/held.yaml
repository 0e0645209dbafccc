extends: base
agents:
  lead:
    script: [hold: first, hold: second, say: Through]
