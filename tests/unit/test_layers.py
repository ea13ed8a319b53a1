"""The shape of the engine. Each check reads the real source, and a small bad one to show that it can fail."""

import ast
import inspect
from collections import defaultdict
from pathlib import Path

import networkx
import pytest
from ansible_collections.hearth.openstack.plugins.module_utils import _engine
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model import facets
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.importer import Importer
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.machine import Machine
from ansible_collections.hearth.openstack.plugins.module_utils._engine.model.resource_type import ResourceType
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.registry import TYPES

ROOT = Path(_engine.__file__).parent
# From the bottom. "" stands for the files at the root.
LAYERS = ("", "cloud template", "state", "model", "plan", "preview", "run", "operations", "ansible_io")
LEVEL = {package: level for level, layer in enumerate(LAYERS) for package in layer.split(" ")}
GENERIC = ("model", "plan", "preview", "run")
FACETS = [Importer, Machine]
FACETS += [each for _, each in inspect.getmembers(facets, inspect.isclass) if each.__module__ == facets.__name__]


def parse(texts):
    """By the path below `_engine`, without `.py`."""
    return {path: ast.parse(text) for path, text in texts.items()}


@pytest.fixture(scope="module")
def source():
    found = parse({path.relative_to(ROOT).with_suffix("").as_posix(): path.read_text() for path in ROOT.rglob("*.py")})
    assert {package_of(path) for path in found} == {*LEVEL, "types"}, "give a new package its place in LAYERS"
    return found


def package_of(path):
    return path.partition("/")[0] if "/" in path else ""


def statements(node, typing):
    if not typing and isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
        children = node.orelse
    else:
        children = ast.iter_child_nodes(node)
    for child in children:
        if not isinstance(child, ast.expr):
            yield child
            yield from statements(child, typing)


def imported_names(path, tree, typing=True):
    """The line and the full dotted name of each thing that the file imports."""
    for node in statements(tree, typing):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            around = [*_engine.__name__.split("."), *path.split("/")][: -node.level] if node.level else []
            yield from ((node.lineno, ".".join(filter(None, [*around, node.module, each.name]))) for each in node.names)


def imports(source, typing=True):
    """Each file, with a line and the engine's file that is imported there."""
    found = set()
    for path, tree in source.items():
        for line, name in imported_names(path, tree, typing):
            if name.startswith(f"{_engine.__name__}."):
                target = name.removeprefix(f"{_engine.__name__}.").replace(".", "/")
                places = (each + end for each in (target, target.rpartition("/")[0]) for end in ("", "/__init__"))
                other = next((each for each in places if each in source), None)
                assert other, f"{path}.py:{line} imports {name}, which is no file of the engine"
                found.add((path, line, other))
    return sorted(found)


def may_import(path, other):
    own, theirs = package_of(path), package_of(other)
    if own == theirs:
        return True
    if theirs == "types":
        return own == "operations" and other.count("/") == 1
    if own == "types":
        return LEVEL[theirs] <= LEVEL["plan"]
    return LEVEL[theirs] < LEVEL[own]


def imports_against_the_layers(source):
    return [f"{path}.py:{line} imports {other}" for path, line, other in imports(source) if not may_import(path, other)]


def circles(source):
    graph = networkx.DiGraph((path, other) for path, _, other in imports(source, typing=False))
    return [sorted(files) for files in networkx.strongly_connected_components(graph) if len(files) > 1]


def imports_of_ansible(source):
    return [
        f"{path}.py:{line} imports {name}"
        for path, tree in source.items()
        for line, name in imported_names(path, tree)
        if name.partition(".")[0] == "ansible" and package_of(path) != "ansible_io"
    ]


def generic_nodes(source):
    return ((path, node) for path, tree in source.items() if package_of(path) in GENERIC for node in ast.walk(tree))


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def type_names(source):
    return [
        f"{path}.py:{node.lineno} holds {node.value!r}"
        for path, node in generic_nodes(source)
        if is_text(node) and ("OS::" in node.value or "AWS::" in node.value)
    ]


def is_literal(node):
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(is_literal, node.elts))
    return is_text(node)


def compares_kind(node):
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
    elif isinstance(node, ast.Match):
        sides = [node.subject, *(each for case in node.cases for each in ast.walk(case.pattern))]
    else:
        return False
    # `kind` of a drift is a key of the modules' results, and names no kind of object.
    kinds = [side for side in sides if isinstance(side, ast.Attribute) and side.attr in ("kind", "object_kind")]
    has_kind = any(ast.unparse(side) != "drift.kind" for side in kinds)
    return has_kind and any(map(is_literal, sides))


def comparisons_of_kind(source):
    return [f"{path}.py:{node.lineno}" for path, node in generic_nodes(source) if compares_kind(node)]


def repeated(pairs):
    places = defaultdict(list)
    for name, path in pairs:
        places[name].append(path)
    return [f"{name}: {', '.join(sorted(paths))}" for name, paths in places.items() if len(paths) > 1]


def classes(source):
    return [(path, node) for path, tree in source.items() for node in tree.body if isinstance(node, ast.ClassDef)]


def repeated_file_names(source):
    return repeated((Path(path).name, path) for path in source if Path(path).name != "__init__")


def repeated_class_names(source):
    return repeated((node.name, path) for path, node in classes(source) if not node.name.startswith("_"))


def assigns_name(node):
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    return any(ast.unparse(target) == "name" for target in targets) and node.value is not None


def unregistered_types(source):
    known = {(type(each).__module__, type(each).__name__) for each in TYPES.all}
    return [
        f"{path}.py:{node.lineno} {node.name}"
        for path, node in classes(source)
        if package_of(path) == "types"
        and any(map(assigns_name, node.body))
        and (f"{_engine.__name__}.{path.replace('/', '.')}", node.name) not in known
    ]


def ignored_members(types):
    """What a type says for a facet and the engine never hears. This needs the classes, for their order of bases."""
    found = []
    for each in types:
        for facet in FACETS:
            for name in (name for name in vars(facet) if not name.startswith("_")):
                owners = [base for base in each.__mro__ if name in vars(base)]
                if owners and not issubclass(each, facet):
                    found.append(f"{each.__name__}.{name} needs {facet.__name__}")
                elif owners[1:] and owners[0] is facet:
                    found.append(f"{facet.__name__} hides {owners[1].__name__}.{name} in {each.__name__}")
    return found


BAD = {
    imports_against_the_layers: [
        {"plan/a": "from ..run.b import x", "run/b": ""},
        {"plan/a": "from ..run import b", "run/b": ""},
        {"plan/a": "from .. import run", "run/__init__": ""},
        {"plan/a": f"import {_engine.__name__}.run.b", "run/b": ""},
        {"plan/a": "def f():\n from ..run.b import x", "run/b": ""},
        {"plan/a": "if TYPE_CHECKING:\n from ..run.b import x", "run/b": ""},
        {"a": "from .cloud.b import x", "cloud/b": ""},
        {"cloud/a": "from ..template.b import x", "template/b": ""},
        {"types/nova/a": "from ...preview.b import x", "preview/b": ""},
        {"run/a": "from ..types.b import x", "types/b": ""},
        {"ansible_io/a": "from ..types.b import x", "types/b": ""},
        {"operations/a": "from ..types.nova.b import x", "types/nova/b": ""},
    ],
    circles: [
        {"plan/a": "from .b import x", "plan/b": "from . import c", "plan/c": "def f():\n from .a import x"},
        {"plan/a": "from .b import x", "plan/b": "if TYPE_CHECKING:\n pass\nelse:\n from .a import x"},
    ],
    imports_of_ansible: [{"run/a": "import ansible"}, {"a": "def f():\n from ansible.errors import x"}],
    type_names: [{"plan/a": "x = 'OS::Nova::Server'"}, {"run/a": "x = f'AWS::{y}'"}],
    comparisons_of_kind: [
        {"plan/a": "step.type.kind == 'server'"},
        {"model/a": "'port' != type.object_kind"},
        {"preview/a": "type.kind in ('subnet', 'network')"},
        {"run/a": "match type.kind:\n case 'server': pass"},
    ],
    repeated_file_names: [{"plan/a": "", "types/nova/a": ""}],
    repeated_class_names: [{"plan/a": "class Walk: pass", "run/b": "class Walk: pass"}],
    unregistered_types: [
        {"types/nova/a": "class New(ResourceType):\n name = 'OS::Nova::New'"},
        {"types/nova/a": "class Net(ResourceType):\n name: str = 'OS::Nova::New'"},
    ],
}
GOOD = {
    "plan/__init__": "",
    "plan/a": "from .b import x\nclass _Own: pass\ntype.kind == other.kind",
    "plan/b": "if TYPE_CHECKING:\n from .a import x\nclass _Own: pass",
    "types/__init__": "",
    "types/c": "from .nova.d import x",
    "types/nova/d": "from ...plan.a import x\nclass Base:\n name: str\ntype.kind == 'server' or 'OS::Nova::Server'",
    "operations/e": "from ..types.c import x",
    "ansible_io/f": "import ansible\nfrom ..operations import e",
}


@pytest.mark.parametrize("check", BAD)
def test_the_engine_has_no(check, source):
    assert check(source) == []


@pytest.mark.parametrize(("check", "texts"), [(check, texts) for check, cases in BAD.items() for texts in cases])
def test_a_bad_source_is_caught(check, texts):
    assert len(check(parse(texts))) == 1


@pytest.mark.parametrize("check", BAD)
def test_what_the_rules_allow_passes(check):
    assert check(parse(GOOD)) == []


def test_every_type_inherits_the_facets_that_it_speaks_for():
    assert ignored_members(type(each) for each in TYPES.all) == []


def test_a_facet_that_is_missing_or_in_the_way_is_caught():
    class Wanting(ResourceType):
        def wants(self, resource):
            return [("name", "x")]

    class Unprobed(ResourceType, facets.HasClaims):
        probed = False

    class Hidden(facets.HasClaims, Wanting):
        pass

    class Right(Wanting, facets.HasClaims):
        pass

    assert ignored_members([Wanting, Unprobed, Hidden, Right]) == [
        "Wanting.wants needs HasClaims",
        "Unprobed.probed needs HasMarker",
        "HasClaims hides Wanting.wants in Hidden",
    ]
