# The keys that the shipped scenarios leave out, for the fuzzers to mutate.
version: 1
description: A little of everything.
seed: 3
timing: {mode: instant, grace: 1s, child_grace: 250ms, stuck_after: 10s}
environments: [{id: env_plain, name: plain, config: {type: cloud}}]
files: [{id: file_notes, filename: notes.txt, content: Notes}]
memory_stores: [{id: memstore_facts, name: facts, memories: {/a.md: A fact}}]
vaults: [{id: vlt_keys, display_name: Keys}]
messages: [{when: {json: {kind: title}}, system: brief, say: {title: <<message.text>>}}]
agents:
  lead:
    id: agent_lead
    config:
      model: claude-opus-5
      tools:
        - type: agent_toolset_20260401
          configs: [{name: bash, permission_policy: {type: always_ask}}]
        - {type: custom, name: lookup, description: Looks it up., input_schema: {type: object}}
    grades: [needs_revision, {result: failed, heartbeats: 2}]
    turns:
      - when: {regex: 'Read (?P<path>\S+),'}
        script:
          - tool: {name: write, input: {file_path: <<path>>, content: one}}
          - tool: {name: edit, input: {file_path: <<path>>, old_string: one, new_string: two}}
          - tool: {name: read, input: {file_path: <<path>>, view_range: [1, 2]}, as: text}
          - tool: [{name: grep, input: {pattern: t.o, path: /}}, {name: glob, input: {pattern: "**"}}]
          - emit: {type: agent.message, content: [{type: text, text: <<text>>}]}
      - repeat: true
        script:
          - think
          - delegate: {agent: helper, task: <<message>>, as: first, wait: false}
          - tool:
              - {name: bash, result: [{type: text, text: ok}], if_denied: [refuse]}
              - {name: lookup, if_error: [compact], if_result: [{when: "7", script: [say: Seven]}]}
          - await: [first]
          - error: {type: model_overloaded_error, message: Busy, retry: retrying}
          - say: <<reports.first>>
  helper:
    script: [sleep: 1s, hold: working, usage: {input_tokens: 10}, report: Done.]
  poller:
    script:
      - tool:
          name: bash
          result: {done: true, files: [a.bin]}
          as: job
          until: {json: {done: true}}
          max_calls: 3
          if_result: [{when: files, script: [say: <<job.files.0>>], rejoin: true}]
      - tool: {name: bash, input: {all: <<job.>>}, writes: {path: <<job.files.0>>, base64: /w==}}
  "*":
    script: [tool: bash, say: <<message>>]
