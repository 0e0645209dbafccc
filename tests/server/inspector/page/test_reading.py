"""The page shows what is on the wire, and all of what it asks the user to approve."""

import json

from tests.harness.events import ASKING_TOOLSET, message, of_type

ORDER = 1234567890123456789
CONTENT = "\n".join(f"line {number}" for number in range(1, 41))
APPROVALS = f"""
agents:
  lead:
    id: lead
    config:
      mcp_servers:
        - {{type: url, name: staging, url: "https://staging.example.com/mcp"}}
        - {{type: url, name: production, url: "https://production.example.com/mcp"}}
      tools:
        - {{type: mcp_toolset, mcp_server_name: staging}}
        - {{type: mcp_toolset, mcp_server_name: production}}
        - type: agent_toolset_20260401
          default_config: {{permission_policy: {{type: always_ask}}}}
    script:
      - tool:
          - {{name: write, input: {{content: {json.dumps(CONTENT)}, file_path: /etc/hosts}}}}
          - {{server: staging, name: delete_item, input: {{order_id: {ORDER}, price: 2.0}}}}
          - {{server: production, name: delete_item, input: {{order_id: {ORDER}}}}}
"""
TELLING = """
agents:
  lead: {id: lead, script: [delegate: {agent: child, task: Work, wait: false}, hold: busy]}
  child: {script: [tell: progress, tell: progress]}
"""


def test_a_card_has_the_server_short_fields_first_and_the_digits_on_the_wire(inspector, watch):
    watch(APPROVALS)
    assert str(ORDER) in inspector.shows(".card", "production · delete_item")
    assert "2.0" in inspector.shows(".card", "staging · delete_item")
    write = inspector.find("#waiting .card", has_text="write")
    assert write.locator("dt").all_inner_texts() == ["file_path", "content"]
    assert "line 6" not in write.inner_text()
    inspector.press("Show 35 more lines of content")
    assert CONTENT in write.inner_text()

    inspector.send("Search", f"production {ORDER}")
    assert str(ORDER) in inspector.shows(".row.selected", "production")
    inspector.shows("#detail dd", str(ORDER))
    inspector.press("JSON")
    assert json.loads(inspector.shows("#detail pre", "order_id"))["input"] == {"order_id": ORDER}


def test_equal_messages_are_each_paired_with_their_own_half(api, inspector, watch):
    session = watch(TELLING)
    api.control("holds/busy/release")
    received = of_type(api.history(session), "agent.thread_message_received")
    assert len(received) == 2
    inspector.row("from child: progress").nth(1).wait_for()
    assert [row.split()[2] for row in inspector.rows() if "progress" in row] == (
        ["to", "to", "from", "from"]
    )
    for index, own_half in enumerate(received):
        inspector.row("to lead: progress").nth(index).click()
        inspector.timeline.press("Enter")
        assert inspector.find(".detail-foot code").inner_text() == own_half["id"]


def test_search_results_and_documents_show_their_titles_and_text(api, inspector, watch):
    session = watch("agents: {lead: {id: lead, config: CUSTOM, script: [tool: lookup]}}")
    (call,) = of_type(api.history(session), "agent.custom_tool_use")
    found = {"title": "Refunds", "source": "https://example.com/r", "citations": {"enabled": True}}
    text = {"type": "text", "media_type": "text/plain", "data": "Be kind."}
    content = [
        {"type": "search_result", **found, "content": [{"type": "text", "text": "Within 30 days"}]},
        {"type": "document", "title": "Policy", "source": text},
        {"type": "image", "source": {"type": "url", "url": "https://example.com/i.png"}},
    ]
    answer = {"type": "user.custom_tool_result", "custom_tool_use_id": call["id"]}
    api.send(session, answer | {"content": content})
    inspector.row("Within 30 days").click()
    assert inspector.find("#detail .output").inner_text().splitlines() == [
        "[search_result] Refunds · https://example.com/r",
        "Within 30 days",
        "[document] Policy",
        "Be kind.",
        "[image] https://example.com/i.png",
    ]


def test_a_thread_without_a_script_says_so_in_words(api, inspector):
    api.load("timing: instant\nimprovise: true")
    api.session(api.agent(tools=[ASKING_TOOLSET]).id, initial_events=[message()])
    inspector.open(api)
    assert "<" not in inspector.shows(".thread", "Improvises, with no script")
