def write_files(folder, files):
    """Text by relative path."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def saying(words):
    return f"timing: instant\nagents: {{helper: {{script: [say: {words}]}}}}"


def with_config(name):
    return f"agents:\n  fixer:\n    id: agent_fixer\n    config: {name}\n    script: [think]"
