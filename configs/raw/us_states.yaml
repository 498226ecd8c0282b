# The New York Times's running totals by state and day, as new cases and deaths by week.
# COVIDST_DATA names the folder that holds us_states/.
title: COVID-19 cases in the contiguous United States, from running totals
data:
  counts:
    path: ${COVIDST_DATA}/us_states/raw/us-states.csv
    area: state
    match: name
    date_format: "%m/%d/%Y"
    daily: true
    cumulative: [cases, deaths]
    falls: missing            # `revise` would lower the earlier totals instead
    drop: [fips]
  areas: ${COVIDST_DATA}/us_states/areas.gpkg
  covariates: ["${COVIDST_DATA}/us_states/areas.csv"]
  columns: {count: cases}
  week_starts: monday
  weeks: [2020-01-20, 2022-12-26]
  exclude: [Alaska, American Samoa, Guam, Hawaii, Northern Mariana Islands, Puerto Rico, Virgin Islands]
model:
  likelihood: negative_binomial
  space: bym2
  time: rw1
