description: A number passes from one tool to the next, which is asked until it has an answer.
agents:
  exporter:
    id: agent_exporter
    config:
      tools:
        - type: agent_toolset_20260401
        - type: custom
          name: row_count
          description: Returns how many rows a job has exported, or "busy".
          input_schema: {type: object, properties: {job: {type: integer}}}
    script:
      - tool:
          name: bash
          input: {command: ./export.sh}
          result: {job: {id: 7}}
          as: started
          writes: {path: /mnt/session/outputs/chart.png, base64: iVBORw0KGgo=}
      - tool:
          name: row_count
          input: {job: <<started.job.id>>}
          as: rows
          until: {regex: '^\d+$'}
          max_calls: 10
      - say: Job <<started.job.id>> exported <<rows>> rows.
