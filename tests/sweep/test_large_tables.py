import numpy as np
import pandas as pd
import pytest

from covidst_dist.sweep.store import spreadsheet
from covidst_dist.sweep.store.folder import open_folder


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_table_written_in_chunks_reads_back_whole(on_disk, tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "_ROWS_AT_ONCE", 4)
    table = pd.DataFrame(
        {
            "area": ["04801", "=1+1", "", "17305", "1.0"] * 2,
            "code": ["007", "7"] * 5,
            "week": pd.to_datetime(["2020-01-06"] * 9 + [None]),
            "risk": np.arange(10) / 8,
        }
    )
    folder = open_folder(tmp_path if on_disk else f"memory://{tmp_path.name}")
    folder.write_chunks("table.csv", spreadsheet.csv_chunks(table))
    with folder.on_disk("table.csv") as path:
        restored = spreadsheet.from_csv(path, spreadsheet.column_types(table))
        monkeypatch.setattr(spreadsheet, "_MOST_ROWS_OF_TEXT", 5)
        coded = spreadsheet.from_csv(path, spreadsheet.column_types(table))
    pd.testing.assert_frame_equal(restored, table)
    assert coded["area"].dtype == "category"
    pd.testing.assert_frame_equal(coded.astype(table.dtypes), table)

    def cut_short():
        yield b"area\r\n"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        folder.write_chunks("table.csv", cut_short())
    assert folder.read("table.csv") == spreadsheet.to_csv(table)
