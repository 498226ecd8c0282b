"""The `covidst` command. Each command imports what it needs, so that help comes at once."""

import atexit
import gc
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import covidst_dist as api
from covidst_dist.core.errors import InputError
from covidst_dist.sweep.errors import RunError

if TYPE_CHECKING:
    from covidst_dist.sweep.results import Results

FAILED, BAD_INPUT = 1, 2

app = typer.Typer(
    help="Fit a grid of Bayesian disease-mapping models, and get one report.",
    epilog="Exit status: 0 done; 1 something failed, and the rest is stored; 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Sweep = Annotated[Path, typer.Argument(metavar="SWEEP.yaml", help="The sweep file.")]
Folder = Annotated[str, typer.Argument(metavar="DIR", help="The folder given as --out.")]
_OUT = typer.Option(metavar="DIR", help="A folder for results, or s3://BUCKET/DIR.")
Out = Annotated[str, _OUT]
Profile = Annotated[
    Path | None,
    typer.Option(metavar="PROFILE.yaml", help="A cluster profile. By default, this machine."),
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="How many worker processes to use at most.")
]


@app.command()
def demo(out: Out = "covidst-demo", workers: Workers = None) -> None:
    """Run a sweep on a simulated epidemic over a real map."""
    _conclude(api.demo(out, workers=workers))


@app.command()
def init(
    counts: Annotated[str, typer.Argument(metavar="COUNTS", help="Your table of counts or cases.")],
    areas: Annotated[str | None, typer.Option(metavar="MAP", help="A file of polygons.")] = None,
    covariates: Annotated[
        list[str] | None, typer.Option(metavar="TABLE", help="Another table; repeat it for more.")
    ] = None,
    count: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The outcome, if several could be.")
    ] = None,
    line_list: Annotated[bool, typer.Option("--line-list", help="Each row is one case.")] = False,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the tables, if not UTF-8: cp1252, say.")
    ] = None,
    out: Annotated[str, typer.Option(metavar="SWEEP.yaml", help="A new file.")] = "sweep.yaml",
) -> None:
    """Write a commented sweep file for your own tables."""
    import shlex

    started = api.init(
        counts,
        areas,
        covariates or (),
        out=out,
        count=count,
        line_list=line_list,
        encoding=encoding,
    )
    print(*started.summary, f"Wrote {out}. Check its guesses, and choose covariates.", sep="\n")
    if started.problem:
        print(f"It cannot run yet. {started.problem}")
    then = "--dry-run" if started.problem else "--out results"
    print(f"Then: covidst run {shlex.quote(out)} {then}")


@app.command()
def ingest(
    sweep: Sweep,
    out: Annotated[str, typer.Option(metavar="PANEL.zarr", help="Where to store the panel.")],
) -> None:
    """Read and check the data, and store it as a panel."""
    from covidst_dist.data.summary import summarise

    print(*summarise(api.ingest(sweep, out)), f"Panel: {out}", sep="\n")


@app.command()
def explore(
    data: Annotated[
        Path, typer.Argument(metavar="SWEEP.yaml", help="A sweep file or a stored panel.")
    ],
    out: Annotated[
        str, typer.Option(metavar="DIR", help="A folder, or a page ending in .html.")
    ] = "covidst-explore",
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A column to correlate and screen; repeat it. By default, all."
        ),
    ] = None,
    permutations: Annotated[
        int, typer.Option(metavar="N", help="For the test of Moran's I.")
    ] = 999,
    highest_vif: Annotated[
        float, typer.Option(metavar="X", help="Screening drops columns above this.")
    ] = 5.0,
) -> None:
    """Take a first look at the data, before any model."""
    found = api.explore(
        data, out, columns=column, permutations=permutations, highest_vif=highest_vif
    )
    print(*found.findings, f"Page: {found.path}", sep="\n")


@app.command()
def run(
    sweep: Sweep,
    out: Annotated[str | None, _OUT] = None,
    cluster: Profile = None,
    workers: Workers = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list the cells, with their time and memory.")
    ] = False,
) -> None:
    """Run or resume a sweep, and write its report."""
    if dry_run:
        from covidst_dist.api.estimates import describe

        print(*describe(api.estimate(sweep, out, cluster=cluster, workers=workers)), sep="\n")
    elif out is None:
        raise InputError("Give a folder for the results, as in --out results.")
    else:
        _conclude(api.run(sweep, out, cluster=cluster, workers=workers))


@app.command()
def submit(
    sweep: Sweep,
    out: Out,
    cluster: Profile = None,
    workers: Workers = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only print the job scripts or manifests.")
    ] = False,
) -> None:
    """Start a sweep that goes on after you log out."""
    import shlex

    answer = api.submit(sweep, out, cluster=cluster, workers=workers, dry_run=dry_run)
    if dry_run:
        print(answer, end="")
    elif api.status(out).state == "finished":
        _conclude(api.Results(out))
    else:
        print(f"Submitted {answer}. Follow it with: covidst status {shlex.quote(out)}")


@app.command()
def status(folder: Folder) -> None:
    """Show progress, and how to reach the dashboard."""
    print(api.status(folder))


@app.command()
def cancel(folder: Folder) -> None:
    """Stop a sweep and remove its jobs or pods."""
    print("Cancelled. Finished fits are kept." if api.cancel(folder) else "Nothing was running.")


@app.command()
def report(folder: Folder) -> None:
    """Write the tables and report from the cells so far."""
    print(f"Report: {api.write_report(folder)}")


@app.command()
def export(
    folder: Folder,
    out: Annotated[
        str, typer.Option(metavar="PATH", help="A folder, or one file ending in .gpkg or .nc.")
    ],
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format", metavar="NAME", help="gpkg, arviz, png or svg; repeat it. By default, all."
        ),
    ] = None,
    cell: Annotated[
        str | None, typer.Option(metavar="NAME", help="A cell of the grid. By default, the best.")
    ] = None,
    week: Annotated[
        str | None, typer.Option(metavar="DATE", help="For weekly maps. By default, the last.")
    ] = None,
    draws: Annotated[int, typer.Option(metavar="N", help="How many draws, for ArviZ.")] = 1000,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier files.")] = False,
) -> None:
    """Write a GeoPackage, posterior draws for ArviZ, and figures."""
    import warnings

    with warnings.catch_warnings(record=True) as notes:
        files = api.export(
            folder,
            out,
            formats=[name for given in formats or () for name in given.split(",")],
            cell=cell,
            week=week,
            draws=draws,
            overwrite=overwrite,
        )
    print(*files, *(f"Note: {note.message}" for note in notes), sep="\n")


@app.command()
def schema() -> None:
    """Print the JSON schema of a sweep file, for editors."""
    import json

    print(json.dumps(api.schema(), indent=1))


@app.command(hidden=True)
def drive(
    out: Out, run: Annotated[str, typer.Option()], private_folder: Annotated[Path, typer.Option()]
) -> None:
    """The program of a submitted sweep's driver."""
    from covidst_dist.api.sweeps import drive

    _conclude(drive(out, run, private_folder))


def _conclude(results: "Results") -> None:
    from covidst_dist.report.conclusion import conclusion
    from covidst_dist.sweep.status import failure_lines
    from covidst_dist.sweep.store.results_folder import REPORT

    for line in conclusion(results):
        print(line)
    if problems := failure_lines(results.failed) + results.failed_analyses:
        print(*problems, sep="\n", file=sys.stderr)
    print(f"Report: {results.store.files.path(REPORT)}")
    if problems:
        raise typer.Exit(FAILED)


def main() -> None:
    # Searching the libraries' objects for garbage, as they load and at exit, slows a short run.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    # A scheduler's SIGTERM and a closed terminal then clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        app(prog_name="covidst")
    except (InputError, RunError, PermissionError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)


if __name__ == "__main__":
    main()
