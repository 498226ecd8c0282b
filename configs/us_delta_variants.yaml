# The five models of Ma et al. (2022) at the paper's 7 groups and lag 1, then two that have noise in
# each area and week. COVIDST_DATA names the folder that holds us_states/.
title: Delta cases in the United States, under the paper's five models and two rivals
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
  prior: {uniform_sd: [0, 5], time_rho: uniform_positive}
  lag: 1
  coefficient_clusters: 7
grid:
  - {coefficient_clusters: [1]}   # Model 1: selection without groups
  - {select: [false]}             # Model 2: groups without selection
  - {space: [iid], time: [iid]}   # Model 3: unstructured terms
  - {space: [icar], time: [ar1]}  # Model 4: structured terms
  - {select: [true]}              # Model 5: the whole
  - {coefficient_clusters: [1, 2], interaction: [I]}
held_out: {scheme: cells, folds: 3}
analyses: [coefficient_clusters]
