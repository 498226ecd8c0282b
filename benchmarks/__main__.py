"""Every benchmark in turn, each in a process of its own: `python -m benchmarks [NAME...]`."""

import argparse
import subprocess
import sys
import time

#: By name: the module and its arguments.
BENCHMARKS = {
    "interfaces": "interfaces",
    "r-inla": "fits reference",
    "tmb": "tmb",
    "numpyro": "fits nuts",
    "jags": "groups jags",
    "mgwr": "gwr",
    "esda": "moran",
    "large": "fits growth large",
    "studies": "fits cold clusters",
    "groups": "groups scaling",
    "forecasts": "forecasts uppsala refits",
    "ingest": "ingest",
    "line-list": "line_list",
    "rasters": "rasters",
    "analyses": "analyses",
    "report": "report",
    "scheduling": "scheduling",
    "national": "national",
    "gpu": "gpu",
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names, failed = parser.parse_args().names or list(BENCHMARKS), []
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    for name in names:
        module, *arguments = BENCHMARKS[name].split()
        print(f"\n## {name}: python -m benchmarks.{BENCHMARKS[name]}", flush=True)
        started = time.perf_counter()
        if subprocess.call([sys.executable, "-m", f"benchmarks.{module}", *arguments]):
            failed.append(name)
        print(f"\n({time.perf_counter() - started:.0f} s)", flush=True)
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
