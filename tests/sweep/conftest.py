import pytest

from tests.sweep.study import Study, local_table


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study")
    yield study
    # Lets any fit that a failed test left on hold, and so its run, come to an end.
    for mishap in study.mishaps.iterdir():
        mishap.unlink()


@pytest.fixture(scope="session")
def expected_table(tmp_path_factory):
    return local_table(tmp_path_factory.mktemp("undisturbed"))
