# The study of Yin et al. (2023) on England's weekly cases, where 61% of the counts are suppressed.
# COVIDST_DATA names the folder that holds england_cases/.
title: COVID-19 cases in England, March to November 2020
data:
  counts: ${COVIDST_DATA}/england_cases/counts.csv.gz
  areas: ${COVIDST_DATA}/england_cases/areas.gpkg
  covariates: ["${COVIDST_DATA}/england_cases/areas.csv"]
  points: {x: easting, y: northing, crs: "EPSG:27700"}
  suppressed: {"": [0, 2]}
labels:
  income: household income (£1,000)
  pct_not_employed_worked_last_year: per cent recently out of work
  log_pop_density: log population density
  pct_chinese: per cent Chinese
  pct_indian: per cent Indian
  pct_pakistani: per cent Pakistani
  pct_bangladeshi: per cent Bangladeshi
  pct_black_african: per cent Black African
  pct_black_caribbean: per cent Black Caribbean
  pct_age_18_29: per cent aged 18 to 29
  pct_age_45_64: per cent aged 45 to 64
  pct_age_65plus: per cent aged 65 or more
  pm25: fine particles (µg/m³)
model:
  covariates:
    - income
    - pct_not_employed_worked_last_year
    - log_pop_density
    - pct_chinese
    - pct_indian
    - pct_pakistani
    - pct_bangladeshi
    - pct_black_african
    - pct_black_caribbean
    - pct_age_18_29
    - pct_age_45_64
    - pct_age_65plus
    - pm25
grid:
  - interaction: matern_ar1
  - space: matern
  - {space: bym2, time: rw1, interaction: [I, IV]}
  - engine: [ols, gwr]
# Each cell is refitted on five folds, which takes most of the time. `none` skips that.
held_out: cells
analyses:
  - increments: {pm25: 1, income: 1, log_pop_density: 1}
  - hotspots: {weeks: 18}
  - regional_risk: {by: region}
  - inequality
  - suppression_bias
