"""A score by week, with a line for each of the leading cells or forecasters."""

import pandas as pd

from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import Chart, Line

_STYLES = ("effect", "second", "third", "fourth", "fifth", "sixth", "overall")
MOST_LINES = len(_STYLES)


def score_chart(title: str, scores: pd.DataFrame) -> Chart:
    """`scores` has a row for each week, and a column for each line in order of merit."""
    shown = scores.iloc[:, :MOST_LINES].astype(float)
    lines = [
        Line(str(name), style, values.to_numpy(), marked=len(shown) == 1)
        for (name, values), style in zip(shown.items(), _STYLES, strict=False)
    ]
    return Chart(title, Axis.spanning(shown.to_numpy(), False), list(shown.index), lines)
