"""The text of an improvised answer."""

import re

SAMPLE_MARKDOWN = """\
No model wrote this answer. The rest of it is **sample text**, about as long as a real reply, so \
that you can see how your interface shows one while it arrives.

## What to look at

- Text in **bold**, in *italics* and in `inline code`
- A [link](https://example.com/), and characters such as <, & and é
- A list inside a list:
  1. The first step
  2. The second step

A code block is open for a while before its closing fence arrives:

```python
def greet(name: str) -> str:
    return f"Hello, {name}!"
```

A table grows row by row:

| Step | Status | Seconds |
| --- | --- | ---: |
| Read the task | Done | 0.6 |
| Call the tools | Done | 1.0 |
| Write the answer | Done | 12.5 |

> To choose the words yourself, give this agent a script."""

AFTER_REPORT = "I have sent my report to the coordinator."
_MOST_BLOCKS = 3


def block_starts(text: str) -> tuple[int, ...]:
    """Where later blocks of a message may start: at lines, or at words if it has but one line."""
    for boundary in (r"\S\s*\n(?=\S)", r"\S\s+(?=\S)"):
        if starts := [found.end() for found in re.finditer(boundary, text)]:
            shares = range(1, _MOST_BLOCKS)
            return tuple(sorted({starts[len(starts) * n // _MOST_BLOCKS] for n in shares}))
    return ()
