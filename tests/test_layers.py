import ast
import re

import pytest
from folders import ROOT

LAYERS = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "architecture.md").read_text().split("## ")[1], re.MULTILINE)
SOURCES = sorted((ROOT / "neuroevo").glob("*/**/*.py"))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer_of(path):
    return path.relative_to(ROOT).parts[1]


def test_the_documented_layers_are_the_packages():
    assert sorted(LAYERS) == sorted(set(map(layer_of, SOURCES)))


def test_each_package_imports_only_those_above_it():
    for path in SOURCES:
        used = {name.split(".")[1] for name in imports(path) if name.startswith("neuroevo.")}
        assert used <= set(LAYERS[: LAYERS.index(layer_of(path)) + 1]), path


@pytest.mark.parametrize(
    ("library", "home"), [("hydra", "cli"), ("omegaconf", "cli"), ("evotorch", "quiet_evotorch.py"), ("ray", None)]
)
def test_a_library_is_imported_only_in_its_home(library, home):
    users = [path for path in SOURCES if any(name.partition(".")[0] == library for name in imports(path))]
    assert all(home in path.parts for path in users)
    assert bool(users) == bool(home)
