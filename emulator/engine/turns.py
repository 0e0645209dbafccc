"""A thread's agenda: from its inbox to its turns, and from one turn to the next."""

from functools import singledispatch

from emulator.engine import routing
from emulator.engine.log import Event
from emulator.engine.players import Action, Seen
from emulator.engine.state import (
    Message,
    ReportMessage,
    Revision,
    Session,
    TaskMessage,
    Thread,
    Turn,
    UserInput,
)
from emulator.engine.tasks import STOPPED, Delegations, Task, TaskResult


@singledispatch
def perform(action: Action, thread: Thread, turn: Turn) -> None:
    """Do it, within a model request. The module that defines an action registers its rule."""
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
    """Log what has arrived, then line up the turns that can now run: resumed ones first."""
    agenda, prompts = thread.agenda, read_inbox(thread)
    for turn in list(agenda.waiting):
        if not turn.calls and all(task.result for task in turn.awaiting):
            agenda.waiting.remove(turn)
            agenda.turns.append(turn)
    for message in prompts:
        task = message.task if isinstance(message, TaskMessage) else None
        begin(thread, message.text, task, is_revision=isinstance(message, Revision))
    agenda.owes_request = False


def read_inbox(thread: Thread, *, user_input: bool = True) -> list[Message]:
    """Log the messages in the inbox, and return those that call for a turn."""
    agenda, prompts = thread.agenda, list[Message]()
    messages, agenda.inbox = agenda.inbox, []
    for message in messages:
        if isinstance(message, UserInput) and not user_input:
            agenda.inbox.append(message)
            continue
        if isinstance(message, UserInput):
            routing.process(thread, message.event)
        elif not isinstance(message, Revision) and message.sender:
            routing.log_received(message.sender, thread, message.text)
        thread.context.add(message.text)
        if isinstance(message, ReportMessage):
            close_task(thread.session, message.task, message.result)
        elif not _is_system_message(message):
            prompts.append(message)
    return prompts


def abandon_inbox(thread: Thread, *, user_input: bool) -> None:
    """What was sent is still received, but gets no turn."""
    for message in read_inbox(thread, user_input=user_input):
        if isinstance(message, TaskMessage):
            close_task(thread.session, message.task, STOPPED)


def begin(thread: Thread, message: str, task: Task | None, *, is_revision: bool = False) -> None:
    delegations = Delegations(thread.agenda.delegations)
    seen = Seen(message, thread.id, thread.agent, thread.is_primary, is_revision, delegations)
    thread.agenda.turns.append(Turn(seen, thread.player.begin(seen), task))


def set_aside(thread: Thread) -> None:
    thread.agenda.waiting.append(thread.agenda.turns.popleft())


def take_up(thread: Thread, turn: Turn) -> None:
    thread.agenda.waiting.remove(turn)
    thread.agenda.turns.appendleft(turn)


def end(thread: Thread, turn: Turn) -> None:
    agenda = thread.agenda
    (agenda.waiting if turn in agenda.waiting else agenda.turns).remove(turn)
    turn.moves.close()


def owe_request(thread: Thread, *, owed: bool = True) -> None:
    """The model reads the result of a tool that no event shows, even if it then says nothing."""
    thread.agenda.owes_request = owed


def open_task(session: Session, task: Task) -> None:
    session.open_tasks.append(task)


def close_task(session: Session, task: Task, result: TaskResult) -> None:
    task.close(result)
    if task in session.open_tasks:  # Those of a workflow run are the run's own.
        session.open_tasks.remove(task)


def _is_system_message(message: Message) -> bool:
    return isinstance(message, UserInput) and message.event.type == "system.message"
