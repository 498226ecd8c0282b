"""Each export, read back by the tool that it is meant for."""

import warnings
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
from matplotlib.image import imread

import covidst_dist as covidst
from covidst_dist.data.geometry import with_polygons
from covidst_dist.report.exports import inference_data
from covidst_dist.report.exports.drawing import draw_maps
from covidst_dist.report.layers import coded_layer
from covidst_dist.report.maps import Maps
from tests.analysis.made_up import path_panel
from tests.test_cli import covidst as command

NAMES = ["=1+1", "$x^$ <b>", "Åre", *"abcdefghi"]
#: Not in the order of their ids, which keep their zeros.
IDS = [f"{area:03}" for area in range(12, 0, -1)]
WEEKS = pd.date_range("2021-01-04", periods=4, freq="7D")
COVARIATE = "cost $a_$ <i>"


@pytest.fixture(scope="module")
def areas():
    left = 1000 * np.arange(12)
    columns = {"area": IDS, "name": NAMES, COVARIATE: np.sin(left)}
    return geopandas.GeoDataFrame(
        columns, geometry=shapely.box(left, 0, left + 1000, 4000), crs=27700
    )


@pytest.fixture(scope="module")
def counts():
    table = pd.DataFrame({"area": IDS}).merge(pd.DataFrame({"week": WEEKS}), how="cross")
    # The first area on the map has an outbreak in the second week.
    outbreak = (table["area"] == IDS[0]) & (table["week"] == WEEKS[1])
    table["count"] = np.random.default_rng(0).poisson(np.where(outbreak, 400, 40))
    return table.assign(expected=40.0).drop(index=47)


@pytest.fixture(scope="module")
def results(areas, counts, tmp_path_factory):
    sweep = {
        "data": {"counts": counts, "areas": areas},
        "model": {"covariates": [COVARIATE]},
        "grid": [{"interaction": ["none", "I"]}, {"engine": "ols"}],
        "held_out": "none",
        "analyses": ["risk_classes"],
    }
    return covidst.run(sweep, tmp_path_factory.mktemp("sweep"), workers=1, quiet=True)


@pytest.fixture(scope="module")
def exported(results, tmp_path_factory):
    out = tmp_path_factory.mktemp("exports")
    command("export", results.folder, "--out", out, "--week", "2021-01-11", "--draws", 2000)
    return out


def test_the_geopackage_has_each_value_on_its_own_polygon(exported, areas, counts):
    def layer(name):
        return geopandas.read_file(exported / "results.gpkg", layer=name)

    for name in ("areas", "risk", "risk_classes"):
        joined = layer(name).merge(areas, on="area", suffixes=("", "_given"), validate="m:1")
        assert len(joined) == (12 if name == "areas" else 48)
        assert joined.crs == areas.crs
        assert joined.geometry.geom_equals(joined["geometry_given"]).all()
        assert joined["name"].tolist() == joined["name_given"].tolist()
    risk = layer("risk").merge(counts, on=["area", "week"], suffixes=("", "_given"))
    assert risk["count"].tolist() == risk["count_given"].tolist()
    assert len(risk) == layer("risk")["observed"].sum() == 47
    stored = pyogrio.read_info(exported / "results.gpkg", layer="risk")
    assert dict(zip(stored["fields"], stored["ogr_types"], strict=True))["week"] == "OFTDate"
    top = risk.loc[risk["relative_risk"].idxmax()]
    assert (top["area"], top["week"]) == (IDS[0], WEEKS[1])
    assert top["relative_risk_q025"] < top["count"] / 40 < top["relative_risk_q975"]


def test_arviz_finds_our_own_estimates_and_criterion_in_the_draws(exported, results):
    with warnings.catch_warnings(action="ignore"):
        import arviz

        data = arviz.from_netcdf(exported / "posterior.nc")
        summary = arviz.summary(data, var_names="coefficient", kind="stats", round_to=6)
    fit = results.fit(results.best)
    ours = fit.coefficients
    assert summary["mean"].tolist() == pytest.approx(
        ours["mean"].tolist(), abs=0.1 * ours["sd"].min()
    )
    assert summary["sd"].tolist() == pytest.approx(ours["sd"].tolist(), rel=0.1)
    density = data["log_likelihood"]["count"].isel(chain=0)
    waic = -2 * (np.log(np.exp(density).mean("draw")) - density.var("draw"))
    own = fit.dataset["pointwise_waic"].sel(area=waic["observed_area"], week=waic["observed_week"])
    assert np.corrcoef(waic, own)[0, 1] > 0.95
    assert float(waic.sum()) == pytest.approx(fit.criteria["waic"], rel=0.02)


def test_draws_too_many_for_memory_leave_out_the_cells_and_say_so(results, monkeypatch):
    monkeypatch.setattr(inference_data, "MOST_VALUES", 480)
    with pytest.warns(UserWarning, match="Up to 10 draws"):
        tree = covidst.to_arviz(results.fit(results.best), results.panel, 11)
    assert list(tree["posterior"]) == ["coefficient"]
    assert "log_risk" in covidst.to_arviz(results.fit(results.best), results.panel, 10)["posterior"]


def test_the_map_shows_the_chosen_week_and_names_stay_text(exported):
    image = imread(exported / "relative-risk-against-the-weeks-overall-level.png")[..., :3]
    row = (255 * image[len(image) // 2]).round()
    reddest = np.flatnonzero((row == list(bytes.fromhex("b2182b"))).all(axis=1))
    assert len(reddest) > 50
    assert reddest.max() < len(row) / 8
    words = "".join(ElementTree.parse(exported / "covariates.svg").getroot().itertext())
    assert f"{COVARIATE}, per 0.7" in words


def test_a_hole_shows_the_area_within_it(tmp_path):
    inner = shapely.box(1, 1, 2, 2)
    # Both of its rings wind the same way.
    outer = shapely.Polygon(shapely.box(0, 0, 3, 3).exterior, [inner.exterior])
    panel = with_polygons(path_panel([1, 1]), np.array([inner, outer]))
    layer = coded_layer("", np.array([0, 1]), ["#ff0000", "#0000ff"], ["in", "out"])
    draw_maps(Maps.of(panel, [layer]), [layer], 0).save(tmp_path / "map.png", "png")
    image = imread(tmp_path / "map.png")
    assert image[len(image) // 2, image.shape[1] // 2].tolist() == [1, 0, 0, 1]


def test_another_cell_gets_none_of_the_best_cells_analyses(results, tmp_path):
    cell = "interaction=none, engine=auto"
    with pytest.warns(UserWarning, match="intervals are too narrow"):
        (file,) = covidst.export(results, tmp_path / "Other.GPKG", cell=cell)
    assert "risk_classes" not in set(geopandas.list_layers(file)["name"])
    assert geopandas.read_file(file, layer="risk")["relative_risk"].max() < 2
    assert "risk-class-in-the-week" in covidst.figures(results).keys() - covidst.figures(
        results, cell=cell
    )


def test_earlier_files_are_replaced_only_when_asked(results, tmp_path):
    (file := tmp_path / "results.gpkg").write_text("with my styles")
    with pytest.raises(covidst.InputError, match="--overwrite"):
        covidst.export(results, tmp_path)
    with pytest.raises(covidst.InputError, match="number of draws"):
        covidst.export(results, tmp_path, draws=0, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["with my styles"]
    covidst.export(results, tmp_path, formats="gpkg", overwrite=True)
    assert len(geopandas.read_file(file, layer="areas")) == 12


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("new", {"formats": ["geopkg"]}, "Did you mean 'gpkg'"),
        ("new", {"week": "2021-01-05"}, "dated 2021-01-04, 2021-01-11"),
        ("new", {"cell": "interaction=II"}, "Unknown finished cell"),
        ("new", {"cell": "interaction=none, engine=ols"}, "no posterior"),
        ("new.gpkg", {"formats": ["png"]}, "give a folder"),
        ("map.shp", {}, "no export to .shp"),
        ("map.png", {}, "several figures"),
    ],
)
def test_a_wrong_request_is_named_and_writes_nothing(results, tmp_path, name, options, said):
    with pytest.raises(covidst.InputError, match=said):
        covidst.export(results, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_lone_fit_of_one_period_leaves_in_every_form(areas, results):
    panel = covidst.ingest(
        {"data": {"counts": areas.assign(count=range(12), trials=20), "areas": areas}}
    )
    fit = covidst.fit({"space": "iid", "likelihood": "binomial"}, panel)
    table = covidst.to_geodataframe(fit, panel).set_index("area").loc[IDS]
    assert table["odds_ratio"].is_monotonic_increasing
    assert covidst.to_arviz(fit, panel, 5)["posterior"]["log_risk"].dims == (
        "chain",
        "draw",
        "area",
    )
    assert covidst.plot_map(fit, panel)._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(covidst.InputError, match="not the one that the fit saw"):
        covidst.to_geodataframe(fit, results.panel)


def test_a_notebook_shows_verdicts_and_keeps_names_as_text(results):
    poor = results.fit("interaction=none, engine=auto")
    assert "Verdict: warning" in repr(poor)
    assert not any("<i>" in fit._repr_html_() for fit in results.fits.values())
    assert "cost $a_$ &lt;i&gt;" in poor._repr_html_()
    assert f"“{results.best}”" in results._repr_html_()
