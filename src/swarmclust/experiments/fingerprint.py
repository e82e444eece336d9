"""Digests that change whenever the code or the values behind a run change.

An installed library is known by its version. All other code is known both by what is loaded, since
that is what runs here, and by its files, since those are what a worker imports.
"""

import site
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dis import get_instructions
from functools import cache, cached_property
from importlib.metadata import version
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import joblib
from threadpoolctl import ThreadpoolController

RECORDED_PACKAGES = ("swarmclust", "numpy", "scipy", "scikit-learn", "numba")
VERSIONS = "; ".join(f"{package} {version(package)}" for package in RECORDED_PACKAGES)
Memoised = type(cache(repr))
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
# Python keeps these on a class, and may change them while the code stays the same.
_BOOKKEEPING = "__annotations__ __dict__ __firstlineno__ __slotnames__ __weakref__ _abc_impl"


def own_files(module: str) -> Iterator[Path]:
    """The files of a top-level module or package. An installed library has none."""
    with suppress(ValueError):  # It was made at run time.
        if module != "__main__" and (spec := find_spec(module)):
            for place in spec.submodule_search_locations or [str(spec.origin)] * spec.has_location:
                if module == "swarmclust" or not place.startswith(_LIBRARIES):
                    files = [path := Path(place), *path.rglob("*.py"), *path.rglob("*.npz")]
                    yield from (f for f in files if f.is_file() and "-checkpoint" not in f.name)


def source_digests(modules: Collection[str]) -> dict[str, str]:
    """A digest of the files of each of these modules, and of the own modules that they import."""
    found, waiting = {}, set(modules)
    while waiting:
        texts = list(map(Path.read_bytes, sorted(own_files(module := waiting.pop()))))
        found[module] = joblib.hash([texts, VERSIONS]) if texts else ""
        for text in texts if module != "swarmclust" else ():
            with suppress(SyntaxError, ValueError):  # A draft or a binary imports nothing.
                waiting |= _names(compile(text, module, "exec"), "IMPORT_NAME") - found.keys()
    return {module: value for module, value in sorted(found.items()) if value}


@cache
def _names(code: CodeType, operation: str) -> set[str]:
    """The first words of the names that code, at any depth, imports or loads."""
    names = {step.argval for step in get_instructions(code) if step.opname in operation.split()}
    inner = (_names(part, operation) for part in code.co_consts if isinstance(part, CodeType))
    return {name.partition(".")[0] for name in names if name}.union(*inner)


def digests(values: Mapping, own: Collection[str], sources: dict[str, str]) -> dict[str, str]:
    """A digest of each value and of all the code that it uses. Its modules join `sources`."""
    keys, sources_of = {}, cache(source_digests)
    for name, value in values.items():
        try:
            (pickler := _CodePickler(stream := BytesIO(), own)).dump(value)
        except (TypeError, ValueError, PicklingError) as error:
            raise ValueError(f"Cannot cache runs of {name!r}, as pickle fails: {error}") from error
        sources |= (used := sources_of(frozenset(pickler.modules)))
        keys[name] = joblib.hash([stream.getvalue(), used])
    return keys


class _CodePickler(cloudpickle.Pickler):
    """Pickles a value with the code of the top-level modules `own`, and notes the `modules` used.

    cloudpickle alone would add paths and random identifiers, which differ in every kernel.
    """

    def __init__(self, stream: BytesIO, own: Collection[str]) -> None:
        self.own, self.modules = own, {"swarmclust"}
        super().__init__(stream)

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # Whether equal strings are one object is an accident.
            return value.encode(errors="surrogatepass")
        return sorted(value, key=repr) if isinstance(value, set | frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        if (state := self._state(value)) is None:
            return super().reducer_override(value)
        return str, (getattr(value, "__name__", ""),), [state]

    def _state(self, value: Any) -> Any:
        """What decides how a piece of code behaves. None leaves a value to cloudpickle."""
        if isinstance(value, CodeType):
            parts = "code exceptiontable consts names varnames argcount kwonlyargcount flags"
            return [getattr(value, f"co_{part}") for part in parts.split()]
        if isinstance(value, FunctionType):
            if not self._is_own(value.__module__) and "<" not in value.__qualname__:
                return value.__module__, value.__qualname__
            defaults = value.__defaults__, value.__kwdefaults__
            return value.__code__, defaults, vars(value), self._used_by(value)
        if isinstance(value, type) and self._is_own(value.__module__):
            members = vars(value).items()
            return value.__bases__, {k: v for k, v in members if k not in _BOOKKEEPING.split()}
        if isinstance(value, ModuleType):
            return self._is_own(value.__name__)
        compiled = type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__")
        if compiled or isinstance(value, Memoised | cached_property):  # These change with use.
            return [getattr(value, key, None) for key in ("__wrapped__", "func", "targetoptions")]
        return () if isinstance(value, TypeVar | ThreadpoolController) else None

    def _used_by(self, function: FunctionType) -> list[Any]:
        used, code = [cell.cell_contents for cell in function.__closure__ or ()], function.__code__
        if self._is_own(function.__globals__.get("__name__")):  # Not so in a library's wrapper.
            used += map(function.__globals__.get, sorted(_names(code, "LOAD_GLOBAL LOAD_NAME")))
            self.modules |= (imported := _names(code, "IMPORT_NAME") - {"swarmclust"})
            used += [sys.modules[name] for name in sorted(imported) if name in self.own]
        # `helper.score` uses a member of a module, which may be a module in turn.
        members = sorted(_names(code, "LOAD_ATTR LOAD_METHOD IMPORT_FROM"))
        for item in used:
            if isinstance(item, ModuleType) and self._is_own(item.__name__):
                used += [v for v in map(vars(item).get, members) if id(v) not in map(id, used)]
        return used

    def _is_own(self, module: str | None) -> bool:
        self.modules.add(top := (module or "__main__").partition(".")[0])
        return top in [*self.own, "__main__"] or not getattr(sys.modules.get(top), "__spec__", None)
