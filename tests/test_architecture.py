"""The tree against the table in docs/architecture.md."""

import ast
import graphlib
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import devoid

SOURCE = Path(devoid.__file__).parent
ROOMS = [
    *("system", "query", "media", "models", "vocabulary", "scoring", "encoding", "index", "datasets"),
    *(
        "detection",
        "library",
        "calibration",
        "integrations",
        "evaluation",
        "covand",
        "training",
        "web",
        "cli",
    ),
]
NARROW = {
    "query": [],
    "media": ["system"],
    "models": ["system", "media"],
    "vocabulary": [],
    "scoring": ["query", "vocabulary"],
    "datasets": ["system", "media"],
}
INSIDES = {"models", "scoring", "encoding", "index"}
MODULES = {
    ".".join(("devoid", *path.relative_to(SOURCE).with_suffix("").parts)).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}


def nodes(module):
    return ast.walk(ast.parse(MODULES[module].read_bytes()))


def imports(module):
    """(module, name) for each import, relative ones and those inside functions too."""
    package = module if MODULES[module].name == "__init__.py" else module.rpartition(".")[0]
    for node in nodes(module):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((source, alias.name) for alias in node.names)


def ours(module):
    for source, name in imports(module):
        if source.partition(".")[0] == "devoid":
            yield f"{source}.{name}" if f"{source}.{name}" in MODULES else source


def room(module):
    return [*module.split("."), ""][1]


WITH_SQL = "devoid.index.store", "devoid.index.tables", "devoid.covand.journal"  # the last has its own file


def within(*rooms):
    return [module for module in MODULES if room(module) in rooms]


def test_every_package_has_its_place():
    assert {room(module) for module in MODULES} == {*ROOMS, "", "__main__"}


@pytest.mark.parametrize("package", ROOMS)
def test_a_package_imports_only_what_it_may(package):
    allowed = {package, *NARROW.get(package, ROOMS[: ROOMS.index(package)])}
    for module in within(package):
        assert {room(each) for each in ours(module)} <= allowed, module


def test_no_imports_go_in_a_circle():
    order = graphlib.TopologicalSorter({module: set(ours(module)) for module in MODULES}).static_order()
    assert set(order) == set(MODULES)


@pytest.mark.parametrize("shell", ["cli", "web"])
def test_the_shells_keep_to_the_public_api(shell):
    for module in within(shell):
        for source, name in imports(module):
            if source.startswith("devoid.") and room(source) != shell:
                assert room(source) not in INSIDES, module
                assert MODULES[source].name == "__init__.py" and name in import_module(source).__all__, module
        attributes = {node.attr for node in nodes(module) if isinstance(node, ast.Attribute)}
        assert not attributes & {"snapshot", "store", "models"}, module


def test_the_library_keeps_out_of_the_detectors_insides():
    assert {each for module in within("library") for each in ours(module) if room(each) == "detection"} == {
        "devoid.detection"
    }


def test_sql_is_in_the_index_and_mocks_are_in_the_tests():
    for module in MODULES:
        sources = {source.partition(".")[0] for source, _ in imports(module)}
        assert "unittest" not in sources, module
        executes = any(getattr(node, "attr", "").startswith("execute") for node in nodes(module))
        assert not executes or module in WITH_SQL, module


def test_dir_shows_the_api():
    assert {"Library", "Detector", "Encoder", "judge", "parse"} <= set(dir(devoid))
    assert all(getattr(devoid, name) for name in dir(devoid))
