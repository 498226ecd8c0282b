"""Which model leads, what it is, and whether its lead is real."""

from dataclasses import dataclass

import pandas as pd

from covidst_dist.core.errors import counted, listed
from covidst_dist.report.plain_words import Wording, differences, worth_naming
from covidst_dist.report.ranking import deciding_score, is_baseline, one_row_a_fit
from covidst_dist.report.tables import quoted, text
from covidst_dist.sweep.results import Results

#: Models that are nearly the same differ so evenly that even a tiny gap in log score is no tie.
_SMALL_GAP = 2.0


@dataclass(frozen=True)
class Headline:
    #: For any reader, with no cell's name and no score.
    verdict: str
    #: The rest of the leading model.
    description: str = ""
    #: For the analyst.
    evidence: str = ""


def headline(results: Results) -> Headline:
    if results.best is None:
        return Headline(_no_result(results))
    ranked = one_row_a_fit(results.comparison).dropna(subset="rank")
    others = ranked[ranked["cell"] != results.best]
    tied, so_far = others[others["tied"]], " so far" if results.pending else ""
    model, words = results.fit(results.best).model, Wording(results.panel.period, results.labels)
    described = worth_naming(model, results.grid_keys)
    if others.empty:
        verdict = f"Only one model is ranked{so_far}, so there is no comparison."
        return Headline(verdict, f"It has {words.features(model, described or ['space'])}.")

    rival = results.fit((tied if len(tied) else others)["cell"].iloc[0]).model
    apart = differences(model, rival) or ["space"]
    own, theirs = words.features(model, apart), words.features(rival, apart)
    rest = [key for key in described if key not in apart]
    also = f"It also has {words.features(model, rest)}." if rest else ""
    if tied.empty:
        is_small = others[deciding_score(others).gap].min() < _SMALL_GAP
        verdict = f"The best model{so_far} has {own}. Its lead is real" + (
            ", but too small to matter."
            if is_small
            else ": it predicts the data clearly better than any other."
        )
        description = f"{also} The runner-up has {theirs} instead."
    else:
        beaten = len(others) - len(tied)
        verdict = (
            f"No single model wins{so_far}: {len(tied) + 1:,} predict the data about equally well"
            + (f", and the leading one clearly beats {counted(beaten, 'other')}" if beaten else "")
            + f". This page shows the leading one, which has {own}."
        )
        description = f"{also} Its nearest rival has {theirs} instead."
    return Headline(verdict, description.strip(), _evidence(results.best, others, tied))


def _no_result(results: Results) -> str:
    if results.pending:
        return "There is no result yet: no model has been fitted successfully so far."
    if is_baseline(results.comparison).any():
        return "No model is ranked. Baselines have no rank: their errors are below."
    return "There is no result: no model could be ranked."


def _evidence(best: str, others: pd.DataFrame, tied: pd.DataFrame) -> str:
    score, second = deciding_score(others), others.iloc[0]
    leading = f"In the tables, the leading model is {quoted(best)}."
    if len(tied):
        return f"{leading} In {score.name} it ties with {listed(map(quoted, tied['cell']), 4)}."
    return (
        f"{leading} The next, {quoted(second['cell'])}, is {text(second[score.gap])} behind in "
        f"{score.name}, with a standard error of {text(second[score.error])}."
    )
