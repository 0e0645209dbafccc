"""The examples for the npm package, in a reader's project that has it and its runners."""

import json
import shutil

import pytest
from ruamel.yaml import YAML

from tests.docs.examples import of_kind, the
from tests.harness.api import ROOT
from tests.harness.outside import npm_package, program

STAND_INS = ROOT / "tests/docs/stand_ins"


@pytest.fixture
def project(shell):
    """Its `shell`. `.ci/npm-package` runs npm's own installation, which takes too long for this."""
    package, modules = npm_package(), shell.folder / "node_modules"
    modules.mkdir()
    for each in (package / "node_modules").iterdir():
        if not each.name.startswith(".vite"):
            (modules / each.name).symlink_to(each)
    left_out = shutil.ignore_patterns("node_modules", "test")
    shutil.copytree(package, modules / "managed-agents-emulator", ignore=left_out)
    (shell.folder / "package.json").write_text('{"type": "module"}')
    return shell


def test_the_package_is_installed_as_the_projects_own_check_installs_it():
    """A folder in place of the tarball would leave a lock file that `npm ci` refuses."""
    package, server = the("npm install").splitlines()
    arguments = package.removeprefix("npm install ").replace("path/to/this/clone/js", '"$root/js"')
    assert arguments in (ROOT / ".ci/npm-package").read_text()
    assert server == "pipx install path/to/this/clone"


def test_the_job_uploads_the_reports_of_a_failed_audit_and_a_failed_test(project, server):
    *_, test, audit, upload = YAML(typ="safe", pure=True).load(the("actions npm"))["steps"]
    (project.folder / "lead.test.cjs").write_text(the("node test").replace('"lead")', '"other")'))
    for name, script in {"npm": "node lead.test.cjs", "npx": "false"}.items():
        (project.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}")
        (project.folder / "bin" / name).chmod(0o755)
    project.run(f"! {audit['run']}")
    project.run(f"! {test['run']}", AGENTS_EMULATOR_URL=server.url, **test["env"])
    uploaded = (project.folder / upload["with"]["path"]).iterdir()
    assert (upload["if"], [each.suffix for each in uploaded]) == ("failure()", [".html"] * 2)


def test_the_vitest_examples_pass_against_the_container_that_testcontainers_starts(project):
    examples = of_kind("vitest")
    for example in examples:
        (project.folder / f"line{example.line}.test.ts").write_text(example.text)
    (project.folder / "setup.ts").write_text(the("testcontainers"))
    shutil.copy(STAND_INS / "testcontainers.mjs", project.folder)
    config = {"globalSetup": "setup.ts", "isolate": False, "maxWorkers": 1}
    config["alias"] = {"testcontainers": str(project.folder / "testcontainers.mjs")}
    (project.folder / "vitest.config.js").write_text(
        f"export default {json.dumps({'test': config})}"
    )

    output = project.run("node_modules/.bin/vitest run", NO_COLOR="1")
    assert f"Tests  {len(examples)} passed" in output
    assert "emulator: no scenario error or stuck session in" in output


def test_the_example_for_nodes_runner_passes(project, server):
    (project.folder / "lead.test.cjs").write_text(the("node test"))
    assert "pass 1" in project.run("node lead.test.cjs", AGENTS_EMULATOR_URL=server.url)


@pytest.mark.slow
@pytest.mark.timeout(180)
def test_a_browser_test_gets_its_own_scenario_from_a_shared_application(project):
    """A second browser costs seconds, so the package's own tests run such sessions in parallel."""
    (project.folder / "chat.spec.ts").write_text(the("playwright"))
    shutil.copy(STAND_INS / "chat_app.mjs", project.folder)
    launch = {"executablePath": program("chromium"), "args": ["--disable-gpu", "--disable-quic"]}
    # What `wait` captures becomes a variable, and this one is the base URL.
    (project.folder / "playwright.config.js").write_text(f"""export default {{
        workers: 1,
        expect: {{timeout: 20_000}},
        use: {{launchOptions: {json.dumps(launch)}}},
        webServer: {{
            command: "node chat_app.mjs",
            wait: {{stdout: /(?<playwright_test_base_url>http.+)/}},
        }},
    }}""")
    assert "1 passed" in project.run(the("playwright run"))
