from tests.sweep.conftest import expected_table

__all__ = ["expected_table"]
