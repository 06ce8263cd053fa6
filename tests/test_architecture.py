"""What import-linter cannot hold: each sub-package's exports, and one meaning for each class name."""

import ast
from collections import Counter
from functools import cache
from importlib import import_module
from pathlib import Path

PROJECT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.with_suffix("").parts[len(PROJECT.parts) + 1 :]): ast.parse(path.read_text())
    for path in PROJECT.glob("*/spanpulse*/**/*.py")
    if path.relative_to(PROJECT).parts[0] in ("shared", "edge", "models", "provisioning", "cloud")
}


def nodes(kind):
    return [
        (module, node) for module, tree in SOURCES.items() for node in ast.walk(tree) if type(node) is kind
    ]


@cache
def exports(package):
    """The names and whole modules that others may import."""
    return getattr(import_module(package), "__all__", [])


def test_others_import_only_what_a_sub_package_exports():
    private = []
    for importer, node in nodes(ast.ImportFrom):
        for alias in node.names:
            parts = [*node.module.split("."), alias.name]
            package = ".".join(parts[:2])
            is_entered = len(parts) > 2 and f"{package}.__init__" in SOURCES
            if is_entered and not importer.startswith(f"{package}.") and parts[2] not in exports(package):
                private.append(f"{importer} imports {'.'.join(parts)}")
    assert len(SOURCES) > 100
    assert private == []


def test_no_two_classes_share_a_name():
    counts = Counter(node.name.lstrip("_") for _, node in nodes(ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
