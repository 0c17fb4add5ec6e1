"""`mmkgc COMMAND ...`"""

import argparse
import importlib
import sys

from mmkgc_dgl.errors import InputError

COMMANDS = {
    "train": "train a model and save it as a run folder",
    "evaluate": "print a run's filtered ranking metrics",
    "predict": "list the best answers to a query",
    "study": "train variants over several seeds, and tabulate and plot them",
}


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit code. Anything the user can fix is one line of error."""
    parser = argparse.ArgumentParser(
        "mmkgc",
        description="\n".join(f"{name:10}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="see mmkgc COMMAND --help")
    chosen = parser.parse_args(arguments)
    try:
        importlib.import_module(f"mmkgc_dgl.cli.{chosen.command}").run(chosen.arguments)
    except (InputError, OSError) as error:
        print("error:", *str(error).splitlines(), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0
