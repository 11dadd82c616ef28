"""Runs benchmarks, each at its usual size and at ten times that: `python -m benchmarks [NAME...] [--scale 1]`."""

import argparse
import logging
from importlib import import_module

from app.core.log import configure_logging

# Those on a million boletos run at a tenth of that and at the whole; those with no size run once.
SCALES = {
    "startup": (1,),
    "pipeline": (1, 10),
    "growth": (0.1, 1),
    "scale_out": (1,),
    "hanging_endpoint": (1, 10),
    "known_payments": (1, 10),
    "notices": (1, 10),
    "sheets": (1, 10),
    "return_files": (1, 2),  # Twice the usual size is the largest file that is accepted.
    "uploads": (0.001, 1),
    "one_charge": (1, 10),
    "upgrade": (0.1, 1),
    "report": (0.1, 1),
    "console": (0.1, 1),
    "corrections": (0.1, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCALES))
    parser.add_argument("--scale", type=float, help="run only at this multiple of the usual size")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SCALES):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    configure_logging(logging.ERROR)
    for name in options.names or SCALES:
        for scale in (options.scale,) if options.scale else SCALES[name]:
            print(f"\n{name}, at scale {scale:g}", flush=True)
            for label, figure in import_module(f"benchmarks.{name}").run(scale).items():
                print(f"  {label:<64}{figure}", flush=True)


if __name__ == "__main__":
    main()
