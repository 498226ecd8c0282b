"""A first sweep file, from the tables that a user has."""
