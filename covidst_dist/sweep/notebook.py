"""A sweep's results as a notebook shows them."""

from html import escape

from covidst_dist.sweep.forecast_results import ForecastResults
from covidst_dist.sweep.results import Results
from covidst_dist.sweep.store.results_folder import REPORT

#: A larger report would swell the notebook's file with each display.
MOST_BYTES = 2_000_000
MOST_CELLS = 20
_SCORE = "{:.3g}".format
_COLUMNS = ["rank", "cell", "status", "tied", "held_out_ls", "ls", "ls_gap", "ls_gap_se", "dic"]


def as_html(results: Results) -> str:
    """The leading cells, then the report itself, in a frame that cannot reach the notebook."""
    ended, planned = len(results.comparison), len(results.plan.cells)
    shown = f"<p><b>{escape(results.title)}</b>: {ended:,} of {planned:,} cells have ended.</p>"
    if isinstance(results, ForecastResults):
        shown += results.forecast_scores.to_html(index=False, float_format=_SCORE, na_rep="")
    else:
        table = results.comparison.filter(_COLUMNS).head(MOST_CELLS)
        # A failed fit's scores can look the best.
        table.loc[table["status"] == "failed", table.select_dtypes("float").columns] = None
        table["rank"] = table["rank"].astype("string").fillna("")
        table = table.dropna(axis=1, how="all")
        shown += table.to_html(index=False, float_format="{:,.1f}".format, na_rep="")
    # While cells are pending, a stored page may be behind them.
    page = None if results.pending else results.store.files.read(REPORT)
    if page is None:
        return shown
    if len(page) > MOST_BYTES:
        return f"{shown}<p>Report: <code>{escape(results.store.files.path(REPORT))}</code></p>"
    return (
        f'{shown}<iframe title="Report" sandbox="allow-scripts" width="100%" height="700" '
        f'srcdoc="{escape(page.decode())}"></iframe>'
    )
