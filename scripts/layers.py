"""Checks that imports and includes point one way. scripts/lint runs it on the source tree."""
import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. A file may use its own entry and the rows before it, and nothing else. It
# belongs to the longest entry that its path starts with.
PYTHON_LAYERS = [
    ["errors", "scratch", "text"], ["layout"], ["values/"], ["data/"], ["config/"],
    ["host/", "analysis/"], ["run/", "report/"], ["teach/", "selftest/"], ["cli/"]]
C_LAYERS = [
    ["lib/os/"], ["lib/cli/", "lib/protocol/"],
    ["servers/common/", "loadgen/config/", "loadgen/monitor/", "tools/check/", "tools/supervise/",
     "tools/waitbench/", "tools/bare/", "tools/watch/", "teaching/listings/", "teaching/demos/"],
    ["servers/common/server.", "loadgen/stats/"],
    ["servers/", "teaching/exercises/", "loadgen/net/"],
    ["loadgen/workers/"], ["loadgen/trial/"], ["loadgen/output/"], ["loadgen/", "loadgen/paired/"]]
# The reports only present, so they may not reach the machine either.
FORBIDDEN = {("report/", "host/"), ("loadgen/", "servers/"), ("servers/", "loadgen/")}


def place(layers: list[list[str]], path: str) -> tuple[str, int]:
    """The entry that it belongs to, which is empty if there is none, and that entry's row."""
    longest, longest_row = "", -1
    for row, entries in enumerate(layers):
        for entry in entries:
            if path.startswith(entry) and len(entry) > len(longest):
                longest, longest_row = entry, row
    return longest, longest_row


def allowed(layers: list[list[str]], user: str, used: str) -> bool:
    if any(user.startswith(one) and used.startswith(two) for one, two in FORBIDDEN):
        return False
    own, own_row = place(layers, user)
    other, other_row = place(layers, used)
    if not own or not other:
        return False
    return own == other or other_row < own_row


def imported_paths(node: ast.AST, user: Path, package_name: str) -> Iterator[str]:
    """What a statement in the file `user` imports from the package, as paths inside it."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            top, *parts = alias.name.split(".")
            if top == package_name and parts:
                yield "/".join(parts)
    elif isinstance(node, ast.ImportFrom):
        module = node.module.split(".") if node.module else []
        if node.level:
            parts = [*user.parts[:-node.level], *module]
        elif module[0] == package_name:
            parts = module[1:]
        else:
            return
        for alias in node.names:
            yield "/".join([*parts, alias.name])


def python_imports(package: Path) -> Iterator[tuple[str, str]]:
    for file in package.rglob("*.py"):
        user = file.relative_to(package)
        for node in ast.walk(ast.parse(file.read_text())):
            for used in imported_paths(node, user, package.name):
                yield str(user), used


def c_includes(root: Path) -> Iterator[tuple[str, str]]:
    for top in ("lib", "servers", "loadgen", "tools", "teaching"):
        for file in (root / top).rglob("*.[ch]"):
            for used in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE):
                if (root / "lib" / used).exists():
                    used = f"lib/{used}"
                elif (file.parent / used).exists():
                    used = str((file.parent / used).relative_to(root))
                yield str(file.relative_to(root)), used


def violations(layers: list[list[str]], uses: Iterator[tuple[str, str]]) -> list[str]:
    return [f"{user} may not use {used}" for user, used in uses if not allowed(layers, user, used)]


def main(root: Path) -> int:
    wrong = violations(PYTHON_LAYERS, python_imports(root / "scripts/c10k"))
    wrong += violations(C_LAYERS, c_includes(root))
    for line in wrong:
        print(f"{line}: see the layers in docs/development.md")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
