"""Wraps other people's functions, as soon as their modules are loaded."""

import gc
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Hook = Callable[[Any], None]
Around = Callable[..., Any]
"""Is given the original function, and then its arguments."""

_waiting: dict[str, list[Hook]] = {}
_replaced: list[object] = []


def when_loaded(name: str, hook: Hook) -> None:
    """A name that ends in a dot stands for every module of that package."""
    if name in sys.modules:
        hook(sys.modules[name])
    else:
        _waiting.setdefault(name, []).append(hook)


def around(path: str, wrapper: Around) -> None:
    """`path` is `module:function` or `module:Class.method`. One that this version lacks is passed over."""
    module, _, inner = path.partition(":")
    *owners, name = inner.split(".")

    def hook(owner: Any) -> None:
        for part in owners:
            owner = getattr(owner, part, None)
        if owner is not None and (original := getattr(owner, name, None)):
            put(owner, name, _wrapped(original, wrapper, is_method=bool(owners)))

    when_loaded(module, hook)


def put(owner: Any, name: str, value: object) -> None:
    """Even into a type written in C. A subclass would not do: libraries look such types up by identity."""
    try:
        setattr(owner, name, value)
    except TypeError:
        import ctypes

        members = gc.get_referents(owner.__dict__)[0]
        _replaced.append(members.get(name))
        members[name] = value
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


class Plain:
    """A function that does not become a method when a class keeps it, just as a built-in one does not."""

    def __init__(self, function: Callable[..., Any], original: Callable[..., Any]) -> None:
        self._function = function
        wraps(original, updated=())(self)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __reduce__(self) -> str:
        return str(vars(self)["__qualname__"])


def _wrapped(original: Callable[..., Any], wrapper: Around, *, is_method: bool) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    # Frameworks tell the two kinds apart by looking.
    async def call_later(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(original, *args, **kwargs)

    is_coroutine = getattr(getattr(original, "__code__", None), "co_flags", 0) & 0x80
    if is_method or hasattr(original, "__code__"):
        return wraps(original)(call_later if is_coroutine else call)
    return Plain(call, original)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        hooks = [*_waiting.get(name, ()), *_waiting.get(f"{name.partition('.')[0]}.", ())]
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None) if hooks else None
        # Only a loader that belongs to this one module can be changed.
        if spec and getattr(spec.loader, "name", None) == name:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                execute(module)
                for hook in hooks:
                    hook(module)

            loader.exec_module = execute_and_hook
        return spec


sys.meta_path.insert(0, _Finder())
