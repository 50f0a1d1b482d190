import ast
from pathlib import Path

import pytest

import devoid

LAYERS = [
    "query",
    "media",
    "models",
    "scoring",
    "detection",
    "library",
    "integrations",
    "evaluation",
    "covand",
    "training",
]
NARROW = {"media": [], "models": ["media"], "scoring": ["query"]}


@pytest.mark.parametrize("package", LAYERS)
def test_a_package_imports_only_what_it_may(package):
    allowed = {package, *NARROW.get(package, LAYERS[: LAYERS.index(package)])}
    for file in (Path(devoid.__file__).parent / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            names = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
            names += [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            ours = {
                name.partition(".")[2].partition(".")[0] for name in names if name.split(".")[0] == "devoid"
            }
            assert ours <= allowed, file
