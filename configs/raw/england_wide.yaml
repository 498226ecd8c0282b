# A dashboard release of October 2020, with a column a week and -99 for 0 to 2 cases.
# COVIDST_DATA names the folder that holds england_cases/.
title: COVID-19 cases in England, from the wide table
data:
  counts:
    path: ${COVIDST_DATA}/england_cases/raw/MSOAs_latest.csv
    area: msoa11_cd
    wide: weeks
    year: 2020
    week_system: iso
    drop: [latest_7_days]     # it overlaps the last weeks
  areas: ${COVIDST_DATA}/england_cases/areas.gpkg
  covariates: ["${COVIDST_DATA}/england_cases/areas.csv"]
  suppressed: {"-99": [0, 2]}
  exclude: [xxxxxxxxx, E02000001, E02006781]    # unallocated, City of London, Isles of Scilly
model:
  space: bym2
  time: rw1
