import covidst_dist
from covidst_dist.sweep import analyses
from tests.forecast.epidemics import as_data, epidemic


def test_analyses_are_made_again_only_if_changed_lost_or_failed(tmp_path, monkeypatch):
    sweep = {"data": as_data(epidemic(3, 3, is_share=False)), "analyses": ["risk_classes"]}
    first = covidst_dist.run(sweep, tmp_path, workers=1, quiet=True).analyses["risk_classes"]
    real, made = analyses.run_analysis, []

    def is_made_again(analysis=real, **changes):
        made.clear()
        monkeypatch.setattr(analyses, "run_analysis", lambda *a: made.append(a) or analysis(*a))
        covidst_dist.run(sweep | changes, tmp_path, workers=1, quiet=True)
        return bool(made)

    assert not is_made_again()
    (tmp_path / "analyses" / "risk_classes.csv").unlink()
    assert is_made_again(lambda *_: 1 / 0)
    assert is_made_again()
    assert not is_made_again()
    assert covidst_dist.Results(tmp_path).analyses["risk_classes"].equals(first)
    monkeypatch.setattr(analyses, "version", lambda _: "another")
    assert is_made_again()
    assert is_made_again(analyses=["risk_classes", "area_trends"])
