"""Answers Partita's calls to get_dependencies: a request on each line in, an answer for each id out."""
import json
import os
import sys
import traceback
import types
from collections.abc import Callable

# The protocol keeps the standard streams for itself, so that a function may print freely.
requests, answers = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
# Generic types are quoted, since this runs on whichever python3 the user has.
functions: "dict[str, Callable[[str], object]]" = {}


def load(path: str) -> "Callable[[str], object]":
    module = types.ModuleType(f"partita_dependencies_{len(functions)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.insert(0, os.path.dirname(path))
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), module.__dict__)  # noqa: S102 - running the file is the point
    if callable(getattr(module, "get_dependencies", None)):
        function: Callable[[str], object] = module.get_dependencies
        return function
    raise NameError("the file defines no get_dependencies(target_partition_id)")


def call(path: str, partition: str) -> "list[str]":
    if path not in functions:
        functions[path] = load(path)
    result = functions[path](partition)
    if isinstance(result, (str, bytes, dict)) or not hasattr(result, "__iter__"):
        raise TypeError(f"get_dependencies must return a list of ids, not a {type(result).__name__}")
    return [str(item) for item in result]


def describe(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != "<string>"]
    return "".join(traceback.format_list(frames[-20:]) + traceback.format_exception_only(type(error), error))


for line in requests:
    request = json.loads(line)
    for partition in request["ids"]:
        answer: "dict[str, object]"
        try:
            answer = {"ids": call(request["file"], partition)}
        except BaseException as error:  # noqa: BLE001 - even sys.exit gets an answer
            answer = {"error": describe(error)}
        print(json.dumps(answer), file=answers, flush=True)
        if "error" in answer:
            break
