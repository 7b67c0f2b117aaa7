"""A pytest plugin that lists the functions which the backend served without declining."""

import dataclasses
import os
from pathlib import Path

served_names = set()


def pytest_sessionstart():
    from hubwire._networkx.registry import FUNCTIONS

    def record_call(name, call):
        def call_and_record(*args, **kwargs):
            result = call(*args, **kwargs)
            served_names.add(name)
            return result

        return call_and_record

    for name, function in FUNCTIONS.items():
        FUNCTIONS[name] = dataclasses.replace(function, call=record_call(name, function.call))


def pytest_sessionfinish():
    Path(os.environ["SERVED_NAMES_PATH"]).write_text("\n".join(served_names))
