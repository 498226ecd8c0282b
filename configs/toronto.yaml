# The space-time models of Nazia et al. (2022) for Toronto's 140 neighbourhoods, with default priors.
# COVIDST_DATA names the folder that holds toronto/.
title: COVID-19 cases in Toronto, March to September 2020
data:
  counts: ${COVIDST_DATA}/toronto/counts.csv
  areas: ${COVIDST_DATA}/toronto/areas.gpkg
  covariates: ["${COVIDST_DATA}/toronto/areas.csv"]
  weeks: [2020-03-01, 2020-09-20]
labels: {pct_higher_education: per cent with a degree, pct_immigrants: per cent immigrants}
model:
  covariates: [pct_higher_education, pct_immigrants]
  space: bym2
  time: rw1
grid:
  interaction: [none, I, II, III, IV]
analyses:
  - relative_risks
  - area_trends
  - joinpoints
  - correlation_screening:
      # In order of preference: of two that are too alike, the earlier is kept.
      candidates:
        - pct_higher_education
        - pct_immigrants
        - pct_low_income
        - pct_inadequate_housing
        - pop_density
        - pct_65plus
        - household_size
        - pct_black
        - pct_visible_minority
        - unemployment_rate
        - pct_unaffordable_housing
        - pct_unsuitable_housing
  - variable_selection:
      candidates: [pct_higher_education, pct_immigrants, pct_low_income, pct_inadequate_housing, pop_density]
