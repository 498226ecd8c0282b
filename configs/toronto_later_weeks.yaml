# The fit stops four weeks before the data does, and its risk map is checked against those weeks.
title: Toronto, the risk map against the following weeks
data:
  counts: ${COVIDST_DATA}/toronto/counts.csv
  areas: ${COVIDST_DATA}/toronto/areas.gpkg
  covariates: ["${COVIDST_DATA}/toronto/areas.csv"]
  weeks: [2020-03-01, 2020-08-23]
labels: {pct_higher_education: per cent with a degree, pct_immigrants: per cent immigrants}
model:
  covariates: [pct_higher_education, pct_immigrants]
  space: bym2
  time: rw1
grid:
  interaction: [II, IV]
analyses: [area_trends, later_weeks]
