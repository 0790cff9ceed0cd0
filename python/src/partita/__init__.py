"""Partita from Python: `Project` and `Server` ask and build, and `task()` tells a job what to do."""

from ._answers import Build, Cause, Failure, Plan, Reason, Rows, Status
from ._errors import Error, ServerError, StoreError, UnmetError, UsageError
from ._project import Project
from ._server import Server
from ._sets import PartitionSet, Slice
from ._task import Partition, Task, Window, task

__all__ = [
    "Build",
    "Cause",
    "Error",
    "Failure",
    "Partition",
    "PartitionSet",
    "Plan",
    "Project",
    "Reason",
    "Rows",
    "Server",
    "ServerError",
    "Slice",
    "Status",
    "StoreError",
    "Task",
    "UnmetError",
    "UsageError",
    "Window",
    "task",
]
