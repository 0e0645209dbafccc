"""Imports the SDK once, and then forks to run a Python script or module again and again.

This file runs in the user's interpreter, where the emulator may not be installed, and which may be
older than ours. So it uses only the standard library. A fork returns from `_serve`, runs the
program and ends as any interpreter does, with its threads joined and its `atexit` functions called.

Its arguments are the descriptor of a socket, and the words that follow `python` in the command.
Each message on the socket carries four descriptors: the run's own socket, and its standard streams.
Over the run's socket come the environment, and go the process's id and then its exit status.
"""

from __future__ import annotations

import builtins
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any


def main() -> None:
    control, words = socket.socket(fileno=int(sys.argv[1])), sys.argv[2:]
    is_module = words[0] == "-m"
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = str(Path.cwd() if is_module else Path(words[0]).resolve().parent)
    anthropic = importlib.import_module("anthropic")
    with suppress(Exception), anthropic.Anthropic(max_retries=0, timeout=5) as client:
        _warm_up(client.beta)  # An older SDK may lack something, which only costs time.
    gc.freeze()  # Or each fork would copy the SDK's pages, to look for garbage in them.
    if not _serve(control):
        return
    if hasattr(sys, "orig_argv"):
        sys.orig_argv[-len(sys.argv) :] = words
    try:
        _run_module(words[1], words[2:]) if is_module else _run_script(words)
    except SystemExit:
        raise
    except BaseException as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        sys.exit(1)


def _warm_up(beta: Any) -> None:
    """Play a session against a spare emulator, which the environment points at.

    The SDK builds the parser of each type of reply on first use. That takes four fifths of what is
    left of a short run once the import is gone.
    """
    tool = {"type": "custom", "name": "a", "description": "A.", "input_schema": {"type": "object"}}
    child = beta.agents.create(name="child", model="claude-sonnet-5", tools=[tool])
    roster = {"type": "coordinator", "agents": [child.id]}
    lead = beta.agents.create(name="lead", model="claude-sonnet-5", multiagent=roster)
    environment = beta.environments.create(name="warm-up")
    session = beta.sessions.create(agent=lead.id, environment_id=environment.id)
    events, content = beta.sessions.events, [{"type": "text", "text": "Go on."}]
    with events.stream(session.id) as stream:
        events.send(session.id, events=[{"type": "user.message", "content": content}])
        for event in stream:
            if event.type == "agent.custom_tool_use":
                result = {"type": "user.custom_tool_result", "custom_tool_use_id": event.id}
                events.send(session.id, events=[result])
            elif event.type == "agent.message":
                break
    list(events.list(session.id))
    list(beta.sessions.threads.list(session.id))


def _serve(control: socket.socket) -> bool:
    """True in a fork that is to run the program. False once the emulator has gone."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        if os.fork() == 0:
            control.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _fork_program(*descriptors)
            return True
        for each in descriptors:
            os.close(each)
    return False


def _fork_program(own_socket: int, *streams: int) -> None:
    """Only the program's process returns. Its parent stays to tell how it ends."""
    with socket.socket(fileno=own_socket) as run, run.makefile("rb") as lines:
        variables = json.loads(lines.readline())
        if pid := os.fork():
            try:
                run.sendall(b"%d\n" % pid)
                run.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            finally:
                os._exit(0)
    os.setsid()
    for number, each in enumerate(streams):
        os.dup2(each, number)
        os.close(each)
    os.environ.clear()
    os.environ.update(variables)


def _run_script(words: list[str]) -> None:
    """Not by `runpy`, which would change `sys.argv[0]`, and take `__main__` away at the end."""
    sys.argv[:], path = words, os.path.join(Path.cwd(), words[0])  # noqa: PTH118 (keeps "./")
    loader, module = SourceFileLoader("__main__", path), ModuleType("__main__")
    vars(module).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    sys.modules["__main__"] = module
    exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(module))


def _run_module(name: str, arguments: list[str]) -> None:
    sys.argv[1:] = arguments
    runpy.run_module(name, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
