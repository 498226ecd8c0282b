"""What the commands do, as functions. `covidst_dist` re-exports them."""
