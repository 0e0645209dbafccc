"""Small repositories as `ant apply` leaves them."""

import json
from pathlib import Path

from tests.harness.folders import write_files

LOOKUP = "{type: custom, name: lookup, description: Finds, input_schema: {type: object}}"


def agent_file(*lines, prompt="Help."):
    return "\n".join(["---", "model: claude-opus-5", *lines, "---", prompt, ""])


def skill_file(name):
    return f"---\nname: {name}\ndescription: Does {name}.\n---\nRead on.\n"


def coordinating(*members):
    return f"multiagent: {{type: coordinator, agents: [{', '.join(members)}]}}"


def lock_file(entries):
    """From "KIND ID" or "KIND ID VERSION" by path. The first entry is on line 2, and so on."""
    lines = (
        f"{json.dumps(path)}: "
        + json.dumps(dict(zip(("kind", "id", "version"), entry.split(), strict=False)))
        for path, entry in entries.items()
    )
    return '{"version": 1, "resources": {\n' + ",\n".join(lines) + "\n}}\n"


def write_project(files, entries, folder="."):
    write_files(Path(folder), {**files, "claude-lock.json": lock_file(entries)})


SHOP_FILES = {
    "agents/lead.md": agent_file(
        "name: Shop lead",
        coordinating("./clerk.md", "{type: self}"),
        "skills: [../skills/refunds]",
        "tools: [{type: agent_toolset_20260401}]",
        prompt="\nLead.\n\n---\n\nGreet {{customer}}.\n",
    ),
    "agents/clerk.md": agent_file(f"tools: [{LOOKUP}]"),
    "agents/README.md": "# Our agents",
    "agents/tools.yaml": "- not: [a, scenario",
    "skills/refunds/SKILL.md": skill_file("refunds"),
    "skills/refunds/rules/limits.txt": "30 days",
    "shop/environment.yaml": "config: {type: cloud}",
    "shop/vault.yaml": "type: vault\ndisplay_name: Shop keys",
    "memory_stores/notes.md": "---\n---\nWhat we know.",
    "deployments/nightly.md": """---
agent: ../agents/lead.md
environment_id: ../shop/environment.yaml
vault_ids: [../shop/vault.yaml]
resources: [{path: ../memory_stores/notes.md, access: read_only}]
schedule: {type: cron, expression: "0 3 * * *", timezone: UTC}
---
Count the stock.
""",
    "package.json": '{"name": "shop"}',
}
SHOP_LOCK = {
    "./agents/lead.md": "agent agent_lead 4",
    "./agents/clerk.md": "agent agent_clerk 2",
    "./skills/refunds": "skill skill_refunds skver_7",
    "./shop/environment.yaml": "environment env_shop",
    "./shop/vault.yaml": "vault vlt_shop",
    "./memory_stores/notes.md": "memory_store memstore_notes 1",
    "./deployments/nightly.md": "deployment depl_nightly",
}


def write_shop(folder="."):
    write_project(SHOP_FILES, SHOP_LOCK, folder)
