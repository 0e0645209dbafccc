# The analyst reads a mounted file and writes a report that the client can download.
# Create the session with resources=[{type: file, file_id: file_weather, mount_path: weather.csv}].
environments: [env_team]
files:
  - id: file_weather  # As if uploaded. A real upload at the same mount_path works too.
    filename: weather.csv
    content: |
      city,celsius
      Oslo,14
agents:
  analyst:
    id: agent_analyst
    script:
      - tool: {name: read, input: {file_path: /mnt/session/uploads/weather.csv}, as: table}
      # What is written under /mnt/session/outputs/ is listed by files.list(scope_id=<session>).
      - tool: {name: write, input: {file_path: /mnt/session/outputs/report.md, content: <<table>>}}
      - say: "Wrote report.md from: <<table>>"
