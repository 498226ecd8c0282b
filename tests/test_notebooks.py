import base64
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
#: What each notebook's text says that it will show.
SHOWN = {
    "1_first_map": ["Verdict: ok", "space_phi"],
    "2_space_time_sweep": ["The best model has a course of its own for each area", "results.gpkg"],
    "3_forecasting": ["ensemble expects the highest", "coverage_95", "results.gpkg"],
}


@pytest.mark.parametrize("file", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda file: file.stem)
def test_a_notebook_runs_and_shows_what_it_says(file, tmp_path):
    notebook = nbformat.read(file, as_version=4)
    # Sockets in a private folder, and no port that another user of the machine could reach.
    client = NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}})
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = "ipc", str(tmp_path / "k")
    client.execute(cleanup_kc=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    shown = [output["data"] for output in outputs if "data" in output]
    text = "".join(each.get("text/html", each["text/plain"]) for each in shown)
    assert all(words in text for words in SHOWN[file.stem])
    assert any(base64.b64decode(each.get("image/png", "")).startswith(b"\x89PNG") for each in shown)
