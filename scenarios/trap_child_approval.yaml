# A child's call that needs approval appears on the primary stream, and is answered there by its
# sevt_ id. The tester runs on meanwhile, so a client that waits for the session to idle never sees it.
extends: team
agents:
  reviewer:
    config:
      tools:
        - type: agent_toolset_20260401
          configs: [{name: bash, permission_policy: {type: always_ask}}]
    script:
      - tool:
          name: bash
          input: {command: git diff}
          result: 1 file changed
          expect: ask
          if_denied: [report: I was not allowed to look.]
      - report: Looks fine.
  tester:
    script:
      - hold: testing
      - report: 12 passed.
