# The model that Nazia et al. (2022) chose, under their prior and their two alternatives.
title: Toronto, sensitivity to the prior
data:
  counts: ${COVIDST_DATA}/toronto/counts.csv
  areas: ${COVIDST_DATA}/toronto/areas.gpkg
  covariates: ["${COVIDST_DATA}/toronto/areas.csv"]
  weeks: [2020-03-01, 2020-09-20]
labels: {pct_higher_education: per cent with a degree, pct_immigrants: per cent immigrants}
model:
  covariates: [pct_higher_education, pct_immigrants]
  space: bym
  time: rw1
  interaction: II
grid:
  prior:
    - {uniform_sd: [0.0001, 10]}
    - {gamma: [0.005, 0.005]}
    - {uniform_sd: [0.0001, 1000]}
analyses: [prior_sensitivity]
