from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Command(_message.Message):
    __slots__ = ("start", "inspect", "fire", "kill")
    START_FIELD_NUMBER: _ClassVar[int]
    INSPECT_FIELD_NUMBER: _ClassVar[int]
    FIRE_FIELD_NUMBER: _ClassVar[int]
    KILL_FIELD_NUMBER: _ClassVar[int]
    start: Start
    inspect: Inspect
    fire: Fire
    kill: Kill
    def __init__(self, start: _Optional[_Union[Start, _Mapping]] = ..., inspect: _Optional[_Union[Inspect, _Mapping]] = ..., fire: _Optional[_Union[Fire, _Mapping]] = ..., kill: _Optional[_Union[Kill, _Mapping]] = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ("id", "shell", "env", "controlled", "actor")
    class EnvEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    SHELL_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    CONTROLLED_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    id: str
    shell: str
    env: _containers.ScalarMap[str, str]
    controlled: bool
    actor: str
    def __init__(self, id: _Optional[str] = ..., shell: _Optional[str] = ..., env: _Optional[_Mapping[str, str]] = ..., controlled: _Optional[bool] = ..., actor: _Optional[str] = ...) -> None: ...

class Inspect(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Fire(_message.Message):
    __slots__ = ("process", "timer")
    PROCESS_FIELD_NUMBER: _ClassVar[int]
    TIMER_FIELD_NUMBER: _ClassVar[int]
    process: int
    timer: int
    def __init__(self, process: _Optional[int] = ..., timer: _Optional[int] = ...) -> None: ...

class Kill(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Report(_message.Message):
    __slots__ = ("timers", "exits")
    class ExitsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    TIMERS_FIELD_NUMBER: _ClassVar[int]
    EXITS_FIELD_NUMBER: _ClassVar[int]
    timers: _containers.RepeatedCompositeFieldContainer[Timer]
    exits: _containers.ScalarMap[str, int]
    def __init__(self, timers: _Optional[_Iterable[_Union[Timer, _Mapping]]] = ..., exits: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Timer(_message.Message):
    __slots__ = ("process", "id", "due", "actor", "site", "stack")
    PROCESS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    DUE_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    process: int
    id: int
    due: float
    actor: str
    site: str
    stack: _containers.RepeatedCompositeFieldContainer[Location]
    def __init__(self, process: _Optional[int] = ..., id: _Optional[int] = ..., due: _Optional[float] = ..., actor: _Optional[str] = ..., site: _Optional[str] = ..., stack: _Optional[_Iterable[_Union[Location, _Mapping]]] = ...) -> None: ...

class Location(_message.Message):
    __slots__ = ("file", "line")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ...) -> None: ...
