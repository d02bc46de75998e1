import ast
import tomllib

import pytest
from helpers import ROOT

BELOW = {
    "core": set(),
    "benchmark": {"core"},
    "cards": {"benchmark", "core"},
    "builder": {"cards", "benchmark", "core"},
    "leaderboard": {"cards", "benchmark", "core"},
    "cli": {"builder", "leaderboard", "cards", "benchmark", "core"},
}


def folders_imported(path):
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from (
                [node.module.split(".")[0]] if node.module else (it.name for it in node.names)
            )
        elif isinstance(node, ast.Import | ast.ImportFrom):
            assert "oddroad" not in ast.unparse(node), f"{path}: import relatively"


@pytest.mark.parametrize("folder", BELOW)
def test_imports_run_one_way(folder):
    for path in (ROOT / folder).rglob("*.py"):
        assert set(folders_imported(path)) <= BELOW[folder], path


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = (path.parent for name in BELOW for path in (ROOT / name).rglob("__init__.py"))
    assert set(listed) == {".".join(("oddroad", *it.relative_to(ROOT).parts)) for it in found}
