"""Which worker fits which cell, and what follows when one is lost."""
