"""Our package's name, `emulator`, which gives way to a project's own package of that name."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

import pytest

_INSTALLED_IN = Path(__file__).parents[1].resolve()


def give_way(config: pytest.Config) -> None:
    """An editable install comes after site-packages, so ours would hide the project's package."""
    finder = _ProjectFirst()
    if finder.find_spec("emulator"):
        sys.meta_path.insert(0, finder)
        config.add_cleanup(partial(sys.meta_path.remove, finder))


def is_ours() -> bool:
    return not _find_the_projects()


def require_ours() -> None:
    if found := _find_the_projects():
        pytest.fail(
            f"emulator: the fixture cannot start, because `import emulator` finds {found.origin} "
            "and not the Managed Agents emulator. Rename that, or leave out the fixture and its "
            "markers and run the emulator around pytest: agents-emulator run SCENARIO -- pytest",
            pytrace=False,
        )


def _find_the_projects() -> ModuleSpec | None:
    found = find_spec("emulator")
    return found if found and _is_the_projects(found) else None


class _ProjectFirst:
    """Finds the `emulator` that Python would import if ours were not installed."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name != "emulator":
            return None
        elsewhere = [each for each in sys.path if Path(each).resolve() != _INSTALLED_IN]
        found = [PathFinder.find_spec(name, elsewhere)]
        # setuptools installs a flat layout as a finder, which comes after the path.
        after_the_path = sys.meta_path[sys.meta_path.index(PathFinder) + 1 :]
        found += [finder.find_spec(name, None) for finder in after_the_path]
        return next((each for each in found if each and _is_the_projects(each)), None)


def _is_the_projects(found: ModuleSpec) -> bool:
    """Neither a mere folder of that name, which has no origin, nor any copy of our package."""
    if found.origin is None:
        return False
    return not (Path(found.origin).parent / "testing" / "scenario_marker.py").exists()
