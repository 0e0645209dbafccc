timing: instant
environments: [env_bench]
agents:
  # One turn is 30 events.
  worker:
    id: agent_worker
    script:
      - think
      - say: I will read the change first.
      - tool: {name: bash, input: {command: git diff}, result: 1 file changed}
      - say: Now the tests.
      - tool: {name: bash, input: {command: pytest}, result: 1 failed}
      - say: One fails, so I will fix it.
      - tool: {name: bash, input: {command: git apply fix.patch}, result: applied}
      - say: Once more.
      - tool: {name: bash, input: {command: pytest}, result: 12 passed}
      - say: All tests pass.
