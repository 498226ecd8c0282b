# The grid of Ma et al. (2022), 4 to 13 groups by lag 1 and 2, beside the simpler rival: one group with
# noise in each area and week. COVIDST_DATA names the folder that holds us_states/.
title: Delta cases in the United States, by number of groups and lag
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
grid:
  - coefficient_clusters: [4, 5, 6, 7, 8, 9, 10, 11, 12, 13]
    lag: [1, 2]
  - coefficient_clusters: [1]
    interaction: [I]
    lag: [1, 2]
analyses: [coefficient_clusters]
