"""The c10k command, on the programs that setup.sh has built."""
import sys
from pathlib import Path


def launch() -> int:
    home = Path(__file__).resolve().parent / "c10k"
    sys.path[0] = str(home / "scripts")

    from c10k import layout
    from c10k.cli.main import main
    layout.configure("@VERSION@", [home / "bin"], [])
    return main(sys.argv[1:])


sys.exit(launch())
