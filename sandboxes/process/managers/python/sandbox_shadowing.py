"""Loads the module that one in this folder hides."""

import importlib.util
import os
import sys
from importlib.machinery import PathFinder
from types import ModuleType


def load_hidden(name: str) -> ModuleType:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec(name, [path for path in sys.path if path != here])
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    # `import` returns whatever is in `sys.modules` once the importing file has run.
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
