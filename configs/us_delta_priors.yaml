# How the selection of covariates depends on the prior of the paths' steps, in the model with one group.
# COVIDST_DATA names the folder that holds us_states/.
title: Delta cases in the United States, under three priors for the paths
data:
  counts: ${COVIDST_DATA}/us_states/counts.csv
  areas: ${COVIDST_DATA}/us_states/areas.gpkg
  covariates: ["${COVIDST_DATA}/us_states/areas.csv"]
  weeks: [2021-05-24, 2021-08-09]
  variant: {found: delta_sequences, sequenced: sequences}
  standardise: weekly
labels:
  pct_vaccinated_1dose: per cent vaccinated
  mobility_transit: visits to transit stations
  pop_density: population density
  pct_65plus: per cent aged 65 or over
  income_per_capita: income per head
model:
  covariates: [pct_vaccinated_1dose, mobility_transit, pop_density, pct_65plus, income_per_capita]
  space: bym
  time: [ar1, iid]
  lag: 1
  coefficient_clusters: 1
  interaction: I
grid:
  prior:
    - &narrow {uniform_sd: [0, 5], time_rho: uniform_positive, path_sd: {uniform_sd: [0, 0.2]}}
    - &usual {uniform_sd: [0, 5], time_rho: uniform_positive}
    - &wide {uniform_sd: [0, 5], time_rho: uniform_positive, path_sd: {uniform_sd: [0, 5]}}
held_out: {scheme: cells, folds: 3}
analyses:
  - coefficient_clusters:
      cells: [{prior: *narrow}, {prior: *usual}, {prior: *wide}]
