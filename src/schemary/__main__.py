"""The `schemary` program."""

import atexit
import gc

from schemary.runtime.garbage_collection import collect_less_often


def run() -> None:
    # Imports make many objects and no garbage. Collecting among them, then and at exit, is a third of a short command.
    collect_less_often()
    atexit.register(gc.freeze)
    from schemary.cli.main import main

    main()


if __name__ == "__main__":
    run()
