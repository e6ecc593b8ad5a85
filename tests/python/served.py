import contextlib
from unittest import mock

import strew


@contextlib.contextmanager
def served_calls():
    """Counts the calls that strew completes."""
    served = []

    def counting(name):
        function = getattr(strew._core, name)
        return mock.patch.object(strew._core, name, lambda *a: served.append(function(*a)))

    with counting("gather"), counting("scatter"), counting("gather_backward"):
        yield served
