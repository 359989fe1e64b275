"""The functions of roctape.h. In a process that is not being recorded they do nothing."""

from __future__ import annotations

import ctypes
import functools
import inspect
from typing import Any, Callable, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_OK = 0


def _find(
    name: str, *parameters: Any, result: Any = ctypes.c_int, waits: bool = False
) -> Callable[..., int] | None:
    # Letting other threads run would cost a range more than recording it does.
    process = ctypes.CDLL(None) if waits else ctypes.PyDLL(None)
    function = getattr(process, f"roctape_v1_{name}", None)
    if function is not None:
        function.argtypes, function.restype = parameters, result
    return function


_push = _find("range_push", ctypes.c_char_p)
_pop = _find("range_pop")
_start = _find("range_start", ctypes.c_char_p, result=ctypes.c_uint64)
_stop = _find("range_stop", ctypes.c_uint64)
_mark = _find("mark", ctypes.c_char_p)
_counter = _find("counter", ctypes.c_char_p, ctypes.c_double)


def _encoded(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f'a name is text, as in roctape.range("step"), and not {type(name).__name__}')
    return name.encode(errors="backslashreplace")


class range:
    """Names a stretch of the program, in a `with` statement or as a decorator.

    Ranges nest on their thread. One that others interleave with, as around an `await`, must be
    `overlapping`; a decorated coroutine's always is.
    """

    __slots__ = ("_ids", "_name", "_overlapping")

    def __init__(self, name: str, *, overlapping: bool = False) -> None:
        self._name = _encoded(name)
        self._overlapping = overlapping
        self._ids: list[int] = []

    def __enter__(self) -> None:
        if self._overlapping:
            self._ids.append(_start(self._name) if _start else 0)
        elif _push:
            _push(self._name)

    def __exit__(self, *exception: object) -> None:
        if self._overlapping:
            started = self._ids.pop()
            if _stop:
                _stop(started)
        elif _pop:
            _pop()

    def __call__(self, function: Function) -> Function:
        name, overlapping = self._name.decode(), self._overlapping
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                f"range({name!r}) would time only the making of this generator: use `with` in its body"
            )

        def call(*arguments: Any, **keywords: Any) -> Any:
            with range(name, overlapping=True) if overlapping else self:
                return function(*arguments, **keywords)

        async def run(*arguments: Any, **keywords: Any) -> Any:
            with range(name, overlapping=True):
                return await function(*arguments, **keywords)

        return cast(
            Function, functools.wraps(function)(run if inspect.iscoroutinefunction(function) else call)
        )


def mark(name: str) -> None:
    """Names this moment."""
    text = _encoded(name)
    if _mark:
        _mark(text)


def counter(name: str, value: float) -> None:
    """Sets a counter, such as a queue's length, which the timeline draws as a graph."""
    text, number = _encoded(name), float(value)
    if _counter:
        _counter(text, number)


def _control(name: str) -> bool:
    function = _find(name, waits=True)
    return function is not None and function() == _OK


def pause() -> bool:
    """Pauses recording on every thread. Like those below, it returns False if nothing records."""
    return _control("stop")


def resume() -> bool:
    """Resumes recording on every thread, also after `--start-paused`."""
    return _control("start")


def flush() -> bool:
    """Returns once everything so far is in the file."""
    return _control("flush")


def snapshot() -> bool:
    """Saves what is kept of the trace so far in a folder of its own, under `snapshots`."""
    return _control("snapshot")
