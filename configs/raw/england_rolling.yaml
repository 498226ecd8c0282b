# Seven-day sums for every day, with a column an area. Those of Saturdays do not overlap.
# COVIDST_DATA names the folder that holds england_cases/.
title: COVID-19 cases in England, from rolling sums
data:
  counts:
    path: ${COVIDST_DATA}/england_cases/raw/msoa_rolling_sums.csv.gz
    wide: areas
    week: specimenDate
    where: {specimenDate: {weekday: saturday, max: 2020-11-14}}   # later rows are unfinished
  areas: ${COVIDST_DATA}/england_cases/areas.gpkg
  covariates: ["${COVIDST_DATA}/england_cases/areas.csv"]
  week_ends: saturday
  suppressed: {"": [0, 2], S: [0, 2]}
  exclude: [E02000001, E02006781]               # City of London, Isles of Scilly
model:
  space: bym2
  time: rw1
