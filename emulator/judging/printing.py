"""Whether a program still prints what its agents said, as often as it did in a plain run.

Only the agents' words are looked for, so the program's own log lines don't count. The words are
reduced to their letters and digits, which survive wrapping, indenting, colours and quoting.
"""

import re
from collections import Counter
from collections.abc import Iterator
from os.path import commonprefix

from emulator.judging.conduct import Conduct, without_ids_and_times

# A shorter text may also turn up in a log line, so only its absence says something.
_SHORTEST_COUNTED = 8
# A program may shorten what it prints. Less than this of a line is taken for a coincidence.
_SHORTEST_START = 20
_LONGEST_START = 200
_SHORTEST_PREVIEW = 3
# Colours, and the start of a line that a carriage return has had overwritten.
_UNSEEN = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|^.*\r(?!$)", re.MULTILINE)


def differences(plain: Conduct, run: Conduct) -> Iterator[tuple[str, int, int]]:
    """Each line of an agent's with how often the plain run printed it, and how often this one."""
    said_before, said_now = _letters(" ".join(plain.said)), _letters(" ".join(run.said))
    lines = dict.fromkeys(line.strip() for block in run.said for line in block.splitlines())
    # Diagnostics often repeat events, so stderr counts only if the agents' words go nowhere else.
    for usual, output in ((plain.stdout, run.stdout), (plain.stderr, run.stderr)):
        before, now = _letters(usual), _letters(output)
        probes = {line: probe for line in lines if (probe := _as_printed(_letters(line), before))}
        for line, probe in probes.items():
            is_said_alike = said_before.count(probe) == said_now.count(probe)
            is_changed = is_said_alike and _differs(probe, before.count(probe), now, run)
            if is_changed and not _is_only_quoted_more(probe, usual, output):
                yield line, before.count(probe), now.count(probe)
        if probes:
            return


def misattributions(plain: Conduct, run: Conduct) -> Iterator[tuple[str, str, str]]:
    """Each line that the program now prints after another child's name, with both names."""

    def names_before(line: str, output: str) -> set[str]:
        starts = " ".join(each.partition(line)[0] for each in output.split("\n") if line in each)
        return {name for name in run.speakers if re.search(rf"\b{re.escape(name)}\b", starts)}

    for block in dict.fromkeys(run.said):
        line = block.strip().partition("\n")[0]
        if len(line) >= _SHORTEST_COUNTED and run.said.count(block) == plain.said.count(block) == 1:
            before, now = names_before(line, plain.stdout), names_before(line, run.stdout)
            if len(before) == len(now) == 1 and before != now:
                yield line, before.pop(), now.pop()


def _differs(probe: str, expected: int, output: str, run: Conduct) -> bool:
    count = output.count(probe)
    if run.had_previews and count < expected:
        return not _is_there_in_pieces(probe, output)
    if len(probe) < _SHORTEST_COUNTED:
        return count == 0
    if run.had_previews:
        # A preview may be redrawn at each piece. After a cut in one, a client cannot know that it
        # has shown the whole message already.
        return run.was_cut and count > 2 * expected
    return count != expected


def _is_only_quoted_more(probe: str, usual: str, output: str) -> bool:
    """Whether the usual lines are there as often as ever, so that the rest are log lines."""

    def lines_in(text: str) -> Counter[str]:
        lines = (line for line in map(_letters, text.split("\n")) if probe in line)
        return Counter(re.sub(r"\d+", "", line) for line in lines)

    before, now = lines_in(usual), lines_in(output)
    return bool(before) and all(now[line] == count for line, count in before.items())


def _as_printed(line: str, output: str) -> str:
    """The line, or the start to which the program shortens it. Empty if it prints neither."""
    if line in output:
        return line
    starts = re.finditer(re.escape(line[:_SHORTEST_START]), output)
    rests = (output[each.start() : each.start() + _LONGEST_START] for each in starts)
    # The last letters may belong to whatever was printed next.
    shared = (commonprefix([line, rest]) for rest in rests)  # noqa: RUF071 (they are no paths)
    return min(shared, key=len, default="")[:-3]


def _is_there_in_pieces(text: str, output: str) -> bool:
    """Log lines and other threads' previews may come between the pieces of a preview."""
    position = 0
    while text:
        size = len(text)
        while (found := output.find(text[:size], position)) < 0:
            size = size - 1 if size < 40 else size // 2
            if size < min(len(text), _SHORTEST_PREVIEW):
                return False
        text, position = text[size:], found + size
    return True


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", without_ids_and_times(_UNSEEN.sub("", text)))
