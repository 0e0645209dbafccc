# Valid requests, in an order in which each finds what it needs. `$agent` is a live agent's id.
requests:
  - route: environments.create
    body: {name: own, config: {type: self_hosted}}
  - route: environments.create
    body:
      name: cloud
      config:
        type: cloud
        networking: {type: limited, allowed_hosts: [example.com], allow_mcp_servers: true, allow_package_managers: true}
        packages: {pip: [httpx]}
  - route: agents.create
    body:
      name: helper
      model: {id: claude-opus-5, speed: standard}
      system: Be brief.
      metadata: {team: docs}
      mcp_servers: [{type: url, name: docs, url: "https://docs.example.com/mcp"}]
      skills: [{type: anthropic, skill_id: xlsx, version: latest}]
      tools:
        - type: agent_toolset_20260401
          configs: [{name: web_fetch, allowed_domains: [example.com]}]
        - {type: mcp_toolset, mcp_server_name: docs}
  - route: agents.create
    body:
      name: lead
      model: claude-opus-5
      multiagent: {type: coordinator, agents: [$agent, {type: self}]}
      tools:
        - type: agent_toolset_20260401
          default_config: {permission_policy: {type: always_ask}}
        - {type: custom, name: lookup, description: Looks it up., input_schema: {type: object}}
  - {route: agents.update, body: {description: Leads., version: 1}}
  - {route: webhooks.register, body: {url: "http://127.0.0.1:4101/hook"}}
  - {route: files.upload, files: {notes.txt: Some notes}, body: {expires_in_seconds: 3600}}
  - route: skills.create
    body: {display_name: Tidy}
    files: &skill {tidy/SKILL.md: "---\nname: tidy\ndescription: Tidies up.\n---\nTidy up.", tidy/a.py: pass}
  - {route: skills.versions.create, files: *skill}
  - {route: vaults.create, body: {display_name: Keys}}
  - route: vaults.credentials.create
    body:
      auth:
        type: environment_variable
        secret_name: TOKEN
        secret_value: secret
        networking: {type: limited, allowed_hosts: ["*.example.com"]}
  - route: vaults.credentials.create
    body:
      auth:
        type: mcp_oauth
        access_token: secret
        mcp_server_url: https://docs.example.com/mcp
        expires_at: "2027-06-01T00:00:00Z"
        refresh:
          client_id: client
          refresh_token: secret
          token_endpoint: https://example.com/token
          token_endpoint_auth: {type: client_secret_post, client_secret: secret}
  - {route: memory_stores.create, body: {name: Facts}}
  - {route: memory_stores.memories.create, body: {path: /notes/a.md, content: A fact}}
  - {route: memory_stores.memories.update, body: {path: /notes/b.md, content: Another}}
  - route: sessions.create
    body:
      agent: $agent
      environment_id: $env
      metadata: {scenario: everything}
      budget: {type: limit, max_list_cost: {amount: "500", currency: USD}}
      vault_ids: [$vlt]
      resources:
        - {type: file, file_id: $file, mount_path: /notes.txt}
        - {type: memory_store, memory_store_id: $memstore, access: read_write}
        - type: github_repository
          url: https://github.com/example/project
          authorization_token: secret
          checkout: {type: branch, name: main}
  - {route: sessions.resources.add, body: {type: file, file_id: $file, mount_path: /more.txt}}
  - route: sessions.events.send
    body: {events: [&message {type: user.message, content: [{type: text, text: Go}]}]}
  - {route: sessions.threads.list}
  - {route: sessions.events.list}
  - route: deployments.create
    body:
      name: Yearly
      agent: {type: agent, id: $agent, version: 1}
      environment_id: $env
      schedule: {type: cron, expression: 0 9 1 1 *, timezone: Europe/Berlin}
      initial_events: [*message]
  - {route: deployments.run}
  - route: dreams.create
    body:
      model: claude-opus-5
      inputs: [{type: memory_store, memory_store_id: $memstore}, {type: sessions, session_ids: [$sesn]}]
  - {route: environments.create, body: {name: workers, config: {type: self_hosted}}}
  - route: sessions.create
    body:
      agent: {type: agent_with_overrides, id: $agent, system: Be kind.}
      environment_id: $env
      initial_events:
        - {type: user.define_outcome, description: A haiku, rubric: {type: file, file_id: $file}}
  - {route: environments.work.poll}
  - {route: environments.key}
  - {route: webhooks.send, body: {type: agent.deleted, id: $agent}}
  - {route: settings, body: {timing: instant, quirks: [double_echo]}}
  - {route: faults, body: {request: vaults.list, status: 429, retry_after: 1}}
  - {route: wait, body: {type: session.status_running, session: $sesn, thread: primary, timeout: 0}}
  - route: scenarios.load_bundle
    body: {sources: [{file: a.yaml, name: a, content: &small {agents: {other: {script: [say: Hi]}}}}]}
  - {route: scenarios.load, body: *small}
# For the keys that no request above has.
examples:
  - {tool_use_id: $sevt, custom_tool_use_id: $sevt, session_thread_id: $sthr, page: $page}
  - {agent_id: $agent, session_id: $sesn, scope_id: $sesn, deployment_id: $depl, memory_id: $mem}
  - {"ids[]": $file, after_id: $file, before_id: $file, skill_id: $skill, thread: $sthr}
  - {content_sha256: $sha256, expected_content_sha256: $sha256, path_prefix: /notes/}
  - {data: aGVsbG8=, media_type: image/png, world: emu-fuzz, expected_last_heartbeat: NO_HEARTBEAT}
  - {"created_at[gt]": &past "2027-01-01T00:00:00Z", "created_at[gte]": *past}
  - {"created_at[lt]": &future "2028-01-01T00:00:00+01:00", "created_at[lte]": *future}
