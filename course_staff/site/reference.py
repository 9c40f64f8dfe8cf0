"""The API reference, a page for each package, read from the source without importing it."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

# What a student calls. `tasks` and `homework` are left out, because their checks describe the answers.
_PACKAGES = ("comm", "topology", "problems", "cyclades", "decentralized", "rewrite", "viz")
Definition = tuple[str, str]  # a module, and a class or function that it defines


def pages(library: Path) -> dict[str, bytes]:
    """MyST pages by relative path, for the copy of `course_lib` in the folder `library`.

    What a `_` folder defines is shown only if a public module exports it, and then under that module.
    """
    modules, public = {}, {}
    for path in sorted(library.rglob("*.py"), key=lambda path: (path.parent, path.stem != "__init__", path)):
        parts = path.relative_to(library.parent).with_suffix("").parts
        if parts[1] in _PACKAGES:
            name = ".".join(parts).removesuffix(".__init__")
            modules[name] = ast.parse(path.read_bytes())
            if "._" not in name:
                public[name] = _exports(modules[name], is_package=path.stem == "__init__")
    defined = {
        (name, node.name): node
        for name, module in modules.items()
        for node in module.body
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
    }
    origins = {
        (name, each.asname or each.name): (str(node.module), each.name)
        for name, module in modules.items()
        for node in _imports(module)
        for each in node.names
    }

    def origin(key: Definition) -> Definition:
        return origin(origins[key]) if origins.get(key, key) != key else key

    shown = {key: key[0] for key in defined if key[0] in public}  # where each is described
    for name, exports in public.items():
        for key in (origin((name, each)) for each in exports):
            if key in defined and key not in shown:
                shown[key] = name

    def full_name(module: str, name: str) -> str:
        key = origin((module, name))
        return f"~{shown[key]}.{key[1]}" if key in shown else name

    for name, module in modules.items():  # several modules have a `Step` or a `Plan`
        for part in _type_names(module):
            part.id = full_name(name, part.id)
    texts: dict[str, list[str]] = {}
    for name, exports in public.items():
        modules[name].body += [defined[key] for key in shown if shown[key] == name != key[0]]
        links = [full_name(name, each) for each in exports]
        texts.setdefault(f"api/{name.split('.')[1]}.md", []).extend(_module(modules[name], name, links))
    return {page: "\n\n".join(parts).encode() for page, parts in texts.items()}


def _exports(module: ast.Module, is_package: bool) -> list[str]:
    """The names in `__all__`. A package without it exports what it imports."""
    for node in module.body:
        match node:
            case ast.Assign(targets=[ast.Name(id="__all__")]):
                return list(ast.literal_eval(node.value))
    return [each.name for node in _imports(module) for each in node.names] if is_package else []


def _type_names(module: ast.Module) -> Iterator[ast.Name]:
    for node in ast.walk(module):
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            yield from (part for part in ast.walk(annotation) if isinstance(part, ast.Name))


def _imports(module: ast.Module) -> list[ast.ImportFrom]:
    return [node for node in module.body if isinstance(node, ast.ImportFrom)]


def _module(module: ast.Module, name: str, exports: list[str]) -> Iterator[str]:
    is_top = name.count(".") == 1
    yield f"# {name}" if is_top else f"## {name.split('.', 2)[2]}"
    yield f"```{{py:module}} {name}\n```"
    yield _prose(module)
    if is_top and exports:
        yield f"From `{name}` you can import {', '.join(f'{{py:obj}}`{each}`' for each in exports)}."
    yield from _members(module, "function", "`````")


def _members(owner: ast.Module | ast.ClassDef, kind: str, fence: str) -> Iterator[str]:
    """A directive for each public class, function and field. An inner directive has a shorter fence."""
    seen = set()  # overloads and setters repeat a name
    for node in owner.body:
        match node:
            case ast.ClassDef(name=name):
                start = [f for f in node.body if isinstance(f, ast.FunctionDef) and f.name == "__init__"]
                head = f"{{py:class}} {name}{_arguments(start[0]) if start else ''}"
                bases = ", ".join(f"`{ast.unparse(base)}`" for base in node.bases)
                body = [f"Bases: {bases}" * bool(bases), _prose(node), *_members(node, "method", fence[1:])]
            case ast.FunctionDef(name=name) if any("property" in ast.unparse(d) for d in node.decorator_list):
                head, body = f"{{py:property}} {name}", [_prose(node)]
            case ast.FunctionDef(name=name):
                result = f" -> {ast.unparse(node.returns)}" if node.returns else ""
                head, body = f"{{py:{kind}}} {name}{_arguments(node)}{result}", [_prose(node)]
            case ast.AnnAssign(target=ast.Name(id=name)) if kind == "method":
                value = f"\n:value: {ast.unparse(node.value)!r}" if node.value else ""
                head, body = f"{{py:attribute}} {name}\n:type: {ast.unparse(node.annotation)!r}{value}", []
            case _:
                continue
        if not name.startswith("_") and name not in seen:
            seen.add(name)
            yield "\n\n".join([fence + head, *body, fence])


def _arguments(function: ast.FunctionDef) -> str:
    return f"({re.sub(r'^(self|cls)(, |$)', '', ast.unparse(function.args))})"


def _prose(node: ast.Module | ast.ClassDef | ast.FunctionDef) -> str:
    """A docstring as Markdown. Backticks and indented blocks mean code, and nothing else is markup."""
    code_or_markup = r"(?m)(`[^`]*`|(?<=\n\n)(?: {4}.*\n?)+)|([*_<\[$#\\])"
    text = re.sub(code_or_markup, lambda found: found[1] or f"\\{found[2]}", ast.get_docstring(node) or "")
    # A name, a wide gap and its meaning is an entry in a list of options.
    return re.sub(r"(?m)^((?:\\_|\w)+) {2,}", r"- **\1**: ", text)
