# Create the session with a budget of 100 cents, and it pauses after the first request, which
# costs $2 on this agent's model. Raise the budget, and it goes on by itself.
environments: [env_team]
agents:
  spender:
    id: agent_spender
    script:
      - usage: {input_tokens: 250000, output_tokens: 50000}
      - tool: bash
      - say: The work is done.
