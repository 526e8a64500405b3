"""A Griffe extension for the manual: a table function's docstring gains its options' help on import."""

import griffe


class RuntimeDocstrings(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: object) -> None:
        if func.docstring and any(each.callable_path.endswith(".documented") for each in func.decorators):
            func.docstring.value = griffe.dynamic_import(func.path).__doc__
