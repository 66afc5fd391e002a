"""Finds the top-level statements of a file that a pipeline depends on, without running any."""

import ast
import symtable
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")
_READING_METHODS = ("run", "schedule_run", "outputs", "share_outputs", "release_outputs", "reset")
# Imports and paths depend on these, without naming them.
_PROCESS_SETUP = ("sys.path", "os.environ", "os.chdir", "__import__(", "globals()")


@dataclass(frozen=True, eq=False)
class Statement:
    """`is_guarded` is true under `if __name__ == "__main__"`. The sets hold global names."""

    node: ast.stmt
    is_guarded: bool
    binds: frozenset[str]
    imports: frozenset[str]
    changes: frozenset[str]
    reads: frozenset[str]


def top_level_statements(source: bytes) -> list[Statement]:
    statements = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) in _MAIN_GUARDS:
            statements += [_analyze(inner, is_guarded=True) for inner in node.body]
            statements += [_analyze(inner, is_guarded=False) for inner in node.orelse]
        else:
            statements.append(_analyze(node, is_guarded=False))
    return statements


def dependencies(statements: list[Statement], names: Iterable[str]) -> set[Statement]:
    """The statements that bind or change `names`, and those that they depend on in turn.

    A guarded statement counts only for a name that importing the file would leave undefined.
    """
    imported = {name for each in statements for name in each.imports}
    unguarded = {name for each in statements if not each.is_guarded for name in each.binds}
    found = {each for each in statements if not each.is_guarded and _is_setup(each.node)}
    while True:
        wanted = set(names).union(*(each.reads for each in found))
        more = {
            each
            for each in statements
            if (each.binds | (each.changes - imported))
            & (wanted - unguarded if each.is_guarded else wanted)
        }
        if more <= found:
            return found
        found |= more


def root_name(node: ast.AST) -> str | None:
    """`a` for `a.b(c)[d]`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None


def _analyze(node: ast.stmt, *, is_guarded: bool) -> Statement:
    try:
        table = symtable.symtable(ast.unparse(node), "", "exec")
    except SyntaxError:  # It is reported if the statement is run.
        table = symtable.symtable("", "", "exec")
    symbols = table.get_symbols()
    imports = frozenset(each.get_name() for each in symbols if each.is_imported())
    binds = imports | {each.get_name() for each in symbols if each.is_assigned()}
    changes = frozenset(filter(None, map(root_name, _changed(node))))
    return Statement(node, is_guarded, binds, imports, changes, frozenset(_globals_read(table)))


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_referenced() and (symbol.is_global() or table.get_type() == "module"):
            yield symbol.get_name()
    for child in table.get_children():
        yield from _globals_read(child)


def _changed(node: ast.AST) -> Iterator[ast.AST]:
    """The `a` of `a.b = c`, `a[b] = c`, `a.b(c)` and `with a:`."""
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            yield node
        case ast.Expr(ast.Call(ast.Attribute(value, method))) if method not in _READING_METHODS:
            yield value
        case ast.withitem(ast.Name() as name):
            yield name
    if not isinstance(node, _DEFINITIONS):
        for child in ast.iter_child_nodes(node):
            yield from _changed(child)


def _is_setup(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module == "__future__" or node.names[0].name == "*"
    return ast.unparse(node).startswith(_PROCESS_SETUP)
