"""What is inside a saved report."""

import json
import re


def inside(html):
    data = re.search(r'<script type="application/json" id="report">(.*?)</script>', html)[1]
    return json.loads(data)


def saved(path):
    return inside(path.read_text(encoding="utf-8"))


def said(world):
    """The texts of a captured world's `agent.message` events."""
    events = (row["event"] for session in world["sessions"] for row in session["rows"])
    return [each["content"][0]["text"] for each in events if each["type"] == "agent.message"]
