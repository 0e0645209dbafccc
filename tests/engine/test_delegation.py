import pytest

from emulator.engine.stopping import archive_thread
from tests.harness.events import (
    ASKING_TOOLSET,
    CREATED,
    END,
    RECEIVED,
    RUNNING,
    SENT,
    START,
    THREAD_IDLE,
    message,
    text,
    texts,
    types,
)

HELD_TEAM = """
agents:
  lead:
    turns:
      - when: status
        repeat: true
        script: [say: Still working]
      - repeat: true
        script:
          - delegate: {a: A for <<message>>, b: B for <<message>>}
          - say: "<<message>>: [<<reports.a>>] [<<reports.b>>]"
  a: {script: [hold: a, report: did <<message>>]}
  b: {script: [hold: b, report: did <<message>>]}
"""


def test_one_message_is_sent_on_one_stream_and_received_on_the_other(rig):
    session = rig(HELD_TEAM)
    session.release("a")
    primary, child = session.thread().id, session.thread("a").id
    task, task_copy = session.events(type=SENT)[0], session.events("a", RECEIVED)[0]
    report, report_copy = session.events("a", SENT)[0], session.events(type=RECEIVED)[0]

    assert text(task) == text(task_copy) == "A for Go"
    assert (task["to_session_thread_id"], task["to_agent_name"]) == (child, "a")
    assert task_copy["from_session_thread_id"] == primary
    assert text(report) == text(report_copy) == "did A for Go"
    assert report["to_session_thread_id"] == primary
    assert (report_copy["from_session_thread_id"], report_copy["from_agent_name"]) == (child, "a")
    assert task_copy["from_agent_name"] == "lead"
    assert "to_agent_name" not in report
    assert len({event["id"] for event in (task, task_copy, report, report_copy)}) == 4


def test_the_primary_shows_only_the_condensed_view_of_a_child(rig):
    session = rig("""
        agents:
          lead: {script: [delegate: {child: Work}]}
          child: {script: [think, say: Private, tool: bash]}
    """)
    shared = {e["id"] for e in session.events()} & {e["id"] for e in session.events("child")}
    assert types(e for e in session.events("child") if e["id"] in shared) == [RUNNING, THREAD_IDLE]
    assert not {"agent.thinking", "agent.message", "agent.tool_use"} & set(session.types())


def test_the_session_runs_while_any_thread_does(rig):
    session = rig(HELD_TEAM)
    session.release("a")
    assert (session.thread().status, session.thread("a").status) == ("idle", "idle")
    assert session.session.status == "running"
    assert "session.status_idle" not in session.types()
    session.release("b")
    assert session.session.status == "idle"
    assert session.types().count("session.status_running") == 1


def test_each_report_wakes_the_coordinator_but_it_goes_on_only_after_the_last(rig):
    session = rig(HELD_TEAM)
    assert types(session.release("b")) == [RUNNING, RECEIVED, START, THREAD_IDLE, END, THREAD_IDLE]
    session.release("a")
    assert session.said() == ["Go: [did A for Go] [did B for Go]"]


def test_a_message_during_the_wait_gets_its_own_turn_at_once(rig):
    session = rig(HELD_TEAM)
    assert texts(session.send(message("status?"))) == ["Still working"]
    assert texts(session.release("a", "b")) == ["Go: [did A for Go] [did B for Go]"]


def test_each_waiting_turn_resumes_with_its_own_message_and_reports(rig):
    session = rig(HELD_TEAM, send="one")
    session.send(message("two"))
    session.release("a", "b")
    assert session.said() == [f"{n}: [did A for {n}] [did B for {n}]" for n in ("one", "two")]


def test_a_report_queues_for_a_busy_coordinator(rig):
    session = rig("""
        agents:
          lead:
            script:
              - delegate: {agent: child, task: Work, wait: false}
              - hold: busy
              - await
              - say: <<reports.child>>
          child: {script: []}
    """)
    assert SENT in session.types("child")
    assert RECEIVED not in session.types()
    assert types(session.release("busy"))[:4] == [END, RECEIVED, START, "agent.message"]


def test_await_waits_for_the_named_threads_only(rig):
    session = rig("""
        agents:
          lead:
            script:
              - delegate: {agent: slow, task: x, wait: false}
              - delegate: {agent: quick, task: x, wait: false}
              - await: [quick]
              - say: <<reports.quick>>
          slow: {script: [hold: h]}
          quick: {script: [report: Quick]}
    """)
    assert session.said() == ["Quick"]
    assert session.session.status == "running"


@pytest.mark.parametrize(
    ("script", "report"),
    [("[say: One, say: Two]", "Two"), ("[think]", "Done."), ("[say: One, report: Own]", "Own")],
)
def test_a_child_without_a_report_step_reports_what_it_last_said(rig, script, report):
    session = rig(f"agents: {{lead: {{script: [delegate: {{c: x}}]}}, c: {{script: {script}}}}}")
    assert texts(session.events(), RECEIVED) == [report]


FOLLOW_UP = """
agents:
  lead:
    turns:
      - script: [delegate: {child: Remember blue}]
      - script: [follow_up: {child: Which?}, say: <<reports.child>>]
  child:
    turns:
      - {when: {regex: "Remember (?P<colour>.+)"}, script: []}
      - {when: which, script: [report: <<colour>>]}
"""


def test_a_thread_persists_for_follow_ups_with_its_history(rig):
    session = rig(FOLLOW_UP)
    assert texts(session.send(message())) == ["blue"]
    assert session.types().count(CREATED) == 1
    assert texts(session.events("child"), RECEIVED) == ["Remember blue", "Which?"]


def test_a_follow_up_to_an_archived_thread_spawns_one_that_remembers_nothing(rig):
    session = rig(FOLLOW_UP, fails=True)
    session.archive("child")
    assert CREATED in types(session.send(message()))
    assert '"child" has no value <<colour>> yet' in session.error


def test_a_follow_up_to_a_busy_child_joins_its_turn(rig):
    session = rig("""
        agents:
          lead:
            script:
              - delegate: {agent: child, task: one, wait: false}
              - hold: lead
              - follow_up: {child: two}
              - say: <<reports.child>>
          child: {script: [hold: child, report: did <<message>>]}
    """)
    session.release("lead")
    session.release("child")
    assert texts(session.events(), RECEIVED) == ["did one", "did two"]
    assert session.types("child").count(THREAD_IDLE) == 1
    assert session.said() == ["did two"]


def test_an_alias_picks_the_entry_and_names_the_thread(rig):
    session = rig("""
        agents:
          lead:
            script:
              - delegate:
                  - {agent: worker, task: x, as: strict}
                  - {agent: worker, task: x, as: other}
              - follow_up: {strict: again}
              - say: <<reports.strict>>, <<reports.other>>
          worker: {script: [report: usual]}
          strict: {script: [report: strict <<message>>]}
    """)
    assert session.said() == ["strict again, usual"]
    assert [event["agent_name"] for event in session.events(type=CREATED)] == ["worker"] * 2


def test_the_reports_of_copies_are_joined_in_creation_order(rig):
    session = rig("""
        agents:
          lead: {script: [delegate: [{w: slow}, {w: quick}], say: <<reports.w>>]}
          w: {turns: [{when: slow, script: [hold: h, report: 1]}, {script: [report: 2]}]}
    """)
    assert texts(session.release("h")) == ["1\n2"]


def test_copies_of_the_coordinator_run_the_self_entry(rig):
    session = rig("""
        agents:
          lead: {script: [delegate: {agent: self, task: x, copies: 2}, say: <<reports.self>>]}
          self: {script: [report: Copy]}
    """)
    assert session.said() == ["Copy\nCopy"]
    assert [thread.agent["id"] for thread in session.session.children] == ["first", "first"]


def test_threads_share_files(rig):
    session = rig("""
        agents:
          lead:
            script:
              - tool: {name: write, input: {file_path: notes.md, content: <<message>>}}
              - delegate: {child: Read the notes}
              - say: <<reports.child>>
          child:
            script:
              - tool: {name: read, input: {file_path: /workspace/notes.md}, as: notes}
              - report: Read <<notes>>
    """)
    assert session.said() == ["Read Go"]


def test_threads_do_not_share_history(rig):
    session = rig(HELD_TEAM, send="Secret")
    assert "user.message" not in session.types("a")
    assert texts(session.events("a"), RECEIVED) == ["A for Secret"]


def test_threads_do_not_share_tools(rig):
    session = rig(
        """
        agents:
          lead: {config: CUSTOM, script: [delegate: {child: x}]}
          child: {script: [tool: lookup]}
        """,
        fails=True,
    )
    assert 'test.yaml:3: "child" has no tool "lookup"' in session.error


LIMIT = """
agents:
  lead:
    turns:
      - script: [delegate: {agent: w, task: x, copies: 26}, say: All in]
      - {repeat: true, script: [delegate: {late: x}, say: "[<<reports.late>>]"]}
  w: {script: []}
  late: {script: [report: Here]}
"""


def test_a_spawn_past_25_children_emits_nothing_and_counts_as_done(rig):
    session = rig(LIMIT)
    assert session.types().count(CREATED) == session.types().count(SENT) == 25
    assert session.said() == ["All in"]
    assert session.warnings == ["thread_limit"]


def test_idle_children_count_towards_the_limit_until_one_is_archived(rig):
    session = rig(LIMIT)
    assert texts(session.send(message())) == ["[]"]
    archive_thread(session.threads("w")[0])
    assert texts(session.send(message())) == ["[Here]"]


def test_a_sessions_new_tools_reach_the_coordinators_copies_but_no_other_member(rig):
    session = rig(
        """
        agents:
          lead: {script: [delegate: {self: x, member: y}]}
          self: {script: [tool: {name: bash, expect: ask}]}
          member: {script: [tool: {name: bash, expect: allow}]}
        """,
        send=None,
    )
    session.update(agent={"tools": [ASKING_TOOLSET]})
    session.send(message())
    assert session.stop_reason["event_ids"] == session.open_ids("lead")
