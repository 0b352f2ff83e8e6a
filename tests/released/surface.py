"""What a program can call, as plain values: names with their arguments, flags, settings, routes."""

import ast
import importlib
import inspect
import pkgutil
from dataclasses import asdict

import typer.main

import catgan
from catgan.cli import app
from catgan.methods import METHODS
from catgan.models.catalogue import Catalogue
from catgan.settings import flatten


def parameters(value):
    """`name`, `name=` if it is optional, `*name` if it is a keyword only; None if not ours."""
    ours = getattr(value, "__module__", "").startswith("catgan")
    if not (ours and (inspect.isroutine(value) or inspect.isclass(value))):
        return None
    try:
        found = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    return [
        "..."
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        else "*" * (p.kind == p.KEYWORD_ONLY) + p.name + "=" * (p.default is not p.empty)
        for p in found
    ]


def _defined(module):
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            parts = (n for n in ast.walk(node) if isinstance(n, ast.Name))
            yield from (
                n.id for n in parts if isinstance(n.ctx, ast.Store) and n.id in vars(module)
            )


def names():
    """By module: each name that it defines, and each attribute of its classes."""
    found = {}
    paths = (info.name for info in pkgutil.walk_packages(catgan.__path__, "catgan."))
    for path in ["catgan", *(path for path in paths if path != "catgan.__main__")]:
        module, own = importlib.import_module(path), found.setdefault(path, {})
        for name in (name for name in _defined(module) if not name.startswith("_")):
            own[name] = parameters(value := getattr(module, name))
            if inspect.isclass(value) and value.__module__ == path:
                inherited = (vars(c) for c in value.__mro__ if c.__module__.startswith("catgan"))
                for member in (m for members in inherited for m in members if m[0] != "_"):
                    own[f"{name}.{member}"] = parameters(getattr(value, member))
    return found


def commands(command=None, name="catgan"):
    """By command: its arguments in order, and its flags."""
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        return {name: [word for p in command.params for word in (*p.opts, *p.secondary_opts)]}
    each = (commands(inner, f"{name} {key}") for key, inner in command.commands.items())
    return {key: words for found in each for key, words in found.items()}


def presets():
    """The names of the settings of each method's presets."""
    return {
        f"{method} {preset}": list(flatten(asdict(settings)))
        for method, found in METHODS.items()
        for preset, settings in found.presets.items()
    }


def models():
    return list(Catalogue().checkpoints)


def routes(page):
    """Of a running page: Gradio's named endpoints with their arguments, and our own paths."""
    endpoints = page.blocks.get_api_info()["named_endpoints"]
    ours = (r for r in page.blocks.app.routes if getattr(r, "path", "").startswith("/rate"))
    return {
        **{name: [p["parameter_name"] for p in e["parameters"]] for name, e in endpoints.items()},
        **{route.path: sorted(route.methods) for route in ours},
    }


def aliases(value):
    """The former names of its parameters, which it still takes."""
    makers = (value.__init__, value.__new__) if inspect.isclass(value) else (value,)
    return next(filter(None, (getattr(maker, "former_keywords", None) for maker in makers)), {})
