"""From tables and polygons to a checked panel, and the panel store."""
