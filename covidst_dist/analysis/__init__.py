"""Tables that follow from a panel and its fits."""
