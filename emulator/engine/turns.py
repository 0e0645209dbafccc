"""A thread's agenda: from its inbox to its turns, and from one turn to the next."""

from collections.abc import Container
from functools import singledispatch

from emulator.engine import routing
from emulator.engine.log import Event
from emulator.engine.manner import ThreadManner
from emulator.engine.players import Action, Player, Seen
from emulator.engine.state import (
    Message,
    Outgoing,
    ReportMessage,
    Revision,
    Session,
    TaskMessage,
    Thread,
    ThreadKind,
    Turn,
    UserInput,
)
from emulator.engine.tasks import STOPPED, Delegations, Task, TaskResult


@singledispatch
def perform(action: Action, thread: Thread, turn: Turn | None) -> None:
    """Do it, within a model request. The module that defines an action registers its rule.

    Only what befalls a request, such as an error, comes with no turn.
    """
    raise NotImplementedError(f"no rule performs {type(action).__name__}")


def deliver(thread: Thread, message: Message) -> None:
    thread.agenda.inbox.append(message)


def log_without_turn(thread: Thread, event: Event) -> None:
    """Take one of the client's events out of the inbox."""
    inbox = thread.agenda.inbox
    inbox[:] = [m for m in inbox if not (isinstance(m, UserInput) and m.event is event)]
    routing.process(thread, event)


def has_prompt(thread: Thread) -> bool:
    """A system message is read with the next request, but is no reason for one."""
    return not all(map(_is_system_message, thread.agenda.inbox))


def prepare_request(thread: Thread) -> None:
    """Log what has arrived, then line up the turns that can now run: resumed ones first.

    A model request takes one subagent's report, however many are waiting.
    """
    agenda, reports = thread.agenda, unread_reports(thread)
    prompts = _read(thread, leaving=set(reports[1:]))
    is_late = reports and not (prompts or agenda.turns or agenda.waiting)
    if is_late and thread.player.answers_late_reports():
        prompts.append(reports[0])
    for turn in list(agenda.waiting):
        if not turn.calls and all(task.result for task in turn.awaiting):
            agenda.waiting.remove(turn)
            agenda.turns.append(turn)
    for message in prompts:
        task = message.task if isinstance(message, TaskMessage) else None
        begin(thread, message.text, task, is_revision=isinstance(message, Revision))
    agenda.owes_request = agenda.has_just_reported = False


def unread_reports(thread: Thread) -> list[ReportMessage]:
    reports = (each for each in thread.agenda.inbox if isinstance(each, ReportMessage))
    return [report for report in reports if report.is_from_subagent]


def _read(thread: Thread, leaving: Container[Message]) -> list[Message]:
    """Log the messages in the inbox, and return those that call for a turn."""
    agenda, prompts = thread.agenda, list[Message]()
    messages, agenda.inbox = agenda.inbox, []
    for message in messages:
        if message in leaving:
            agenda.inbox.append(message)
            continue
        if isinstance(message, UserInput):
            routing.process(thread, message.event)
        elif isinstance(message, TaskMessage):
            routing.publish(thread, routing.received(message.sender, message.text))
        elif isinstance(message, ReportMessage) and message.received:
            routing.publish_anew(thread, message.received)
        thread.context.add(message.text)
        if not isinstance(message, ReportMessage):
            prompts += [] if _is_system_message(message) else [message]
        elif message.task:
            close_task(thread.session, message.task, message.result)
    return prompts


def abandon_inbox(thread: Thread, *, user_input: bool) -> None:
    """What was sent is still received, but gets no turn."""
    inbox = thread.agenda.inbox
    kept = () if user_input else {each for each in inbox if isinstance(each, UserInput)}
    for message in _read(thread, leaving=kept):
        if isinstance(message, TaskMessage):
            close_task(thread.session, message.task, STOPPED)


def begin(
    thread: Thread,
    message: str,
    task: Task | None,
    *,
    is_revision: bool = False,
    player: Player | None = None,
) -> None:
    delegations = Delegations(thread.agenda.delegations)
    seen = Seen(
        message,
        thread.id,
        thread.agent,
        thread.is_primary,
        thread.kind is ThreadKind.SUBAGENT,
        is_revision,
        delegations,
        ThreadManner(thread),
    )
    thread.agenda.turns.append(Turn(seen, (player or thread.player).begin(seen), task))


def set_aside(thread: Thread, turn: Turn) -> None:
    if turn not in thread.agenda.waiting:
        thread.agenda.turns.remove(turn)
        thread.agenda.waiting.append(turn)


def take_up(thread: Thread, turn: Turn) -> None:
    thread.agenda.waiting.remove(turn)
    thread.agenda.turns.appendleft(turn)


def end(thread: Thread, turn: Turn) -> None:
    agenda = thread.agenda
    (agenda.waiting if turn in agenda.waiting else agenda.turns).remove(turn)
    turn.moves.close()


def owe_request(thread: Thread, *, owed: bool = True) -> None:
    """The model reads the result of a tool that no event shows, even if it then says nothing."""
    thread.agenda.owes_request, thread.agenda.has_just_reported = owed, False


def owe_request_after_report(child: Thread) -> None:
    child.agenda.owes_request = child.agenda.has_just_reported = True


def post(thread: Thread, outgoing: Outgoing) -> None:
    thread.agenda.outbox.append(outgoing)


def abandon_outbox(thread: Thread) -> None:
    while thread.agenda.outbox:
        if (task := thread.agenda.outbox.popleft().task).result is None:
            close_task(thread.session, task, STOPPED)


def open_task(session: Session, task: Task) -> None:
    session.open_tasks.append(task)


def close_task(session: Session, task: Task, result: TaskResult) -> None:
    task.close(result)
    if task in session.open_tasks:  # Those of a workflow run are the run's own.
        session.open_tasks.remove(task)


def _is_system_message(message: Message) -> bool:
    return isinstance(message, UserInput) and message.event.type == "system.message"
