"""What a class or function is: a name and a version in a library, and its code anywhere else."""

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType

_MADE_AT_RUN_TIME = 1 << 9  # Py_TPFLAGS_HEAPTYPE


def library_name(item: ModuleType | type | FunctionType) -> tuple[str, str, str] | None:
    """Return the module, name and version of something installed; None for the user's own."""
    module = item.__name__ if isinstance(item, ModuleType) else item.__module__ or ""
    name = "" if isinstance(item, ModuleType) else item.__qualname__
    root = module.partition(".")[0]
    if root == "__main__" or (isinstance(item, FunctionType) and "<" in name):
        return None
    if root == "builtins" and isinstance(item, type) and item.__flags__ & _MADE_AT_RUN_TIME:
        return None  # defined by exec, outside any module
    if root in sys.stdlib_module_names:
        return module, name, ""
    folders = PurePath(getattr(sys.modules.get(module), "__file__", None) or "").parts
    if root == "hetens" or "site-packages" in folders or "dist-packages" in folders:
        return module, name, str(getattr(sys.modules.get(root), "__version__", ""))
    return None


def class_contents(kind: type) -> object:
    """Return a class's bases, methods and constants."""
    attributes = {
        name: item
        for name, item in vars(kind).items()
        # Python keeps line numbers and caches under names with two underscores.
        if callable(item) or not name.startswith("__")
    }
    return kind.__name__, kind.__bases__, attributes


def function_contents(function: FunctionType) -> object:
    """Return a function's code, and the values outside it that it reads."""
    code = function.__code__
    outside = {}
    steps = [step for block in _blocks(code) for step in dis.get_instructions(block)]
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
            outside[step.argval] = function.__globals__[step.argval]
        elif step.opname == "IMPORT_NAME":
            level, wanted = steps[at - 2].argval, steps[at - 1].argval
            with suppress(ImportError):  # an optional one
                module = __import__(step.argval, function.__globals__, None, wanted, level)
                outside[f"import {module.__name__}"] = module
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            outside[name] = cell.cell_contents
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    names = {name for block in _blocks(code) for name in block.co_names}
    # Of the user's own modules, whatever has a name that the code mentions.
    modules = [item for item in [*outside.values(), *defaults] if _is_own_module(item)]
    for module in modules:
        used = {f"{module.__name__}.{n}": item for n, item in vars(module).items() if n in names}
        modules += [item for item in used.values() if _is_own_module(item) and item not in modules]
        outside |= used
    # Code may go through a dict in order, which equality overlooks.
    orders = [[*item] for item in [*outside.values(), *defaults] if isinstance(item, dict)]
    return code, defaults, function.__kwdefaults__, vars(function), outside, orders


def _is_own_module(item: object) -> bool:
    return isinstance(item, ModuleType) and not library_name(item)


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)
