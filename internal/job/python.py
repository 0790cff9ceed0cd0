"""Answers Partita's calls to get_dependencies: a request on each line in, an answer for each id out."""
import json
import os
import sys
import traceback
import types

# The protocol keeps the standard streams for itself, so that a function may print freely.
requests, answers = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
functions = {}


def load(path):
    module = types.ModuleType("partita_dependencies_%d" % len(functions))
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.insert(0, os.path.dirname(path))
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), module.__dict__)
    if not callable(getattr(module, "get_dependencies", None)):
        raise NameError("the file defines no get_dependencies(target_partition_id)")
    return module.get_dependencies


def call(path, partition):
    if path not in functions:
        functions[path] = load(path)
    result = functions[path](partition)
    if isinstance(result, (str, bytes, dict)) or not hasattr(result, "__iter__"):
        raise TypeError("get_dependencies must return a list of ids, not %.200r" % (result,))
    return [str(item) for item in result]


def describe(error):
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != "<string>"]
    return "".join(traceback.format_list(frames[-20:]) + traceback.format_exception_only(type(error), error))


for line in requests:
    request = json.loads(line)
    for partition in request["ids"]:
        try:
            answer = {"ids": call(request["file"], partition)}
        except BaseException as error:
            answer = {"error": describe(error)}
        print(json.dumps(answer), file=answers, flush=True)
        if "error" in answer:
            break
