# The ONS table of deaths by small area and month, with its titles, notes and header of two rows.
# COVIDST_DATA names the folder that holds england_deaths/.
title: COVID-19 deaths in England by month, from the ONS table
data:
  counts:
    path: ${COVIDST_DATA}/england_deaths/raw/ons_table5_msoa_deaths_2020.csv
    area: MSOA code
    header_rows: 2
    wide: weeks
    values: {count: "Due to COVID-19 1,2", deaths_all_causes: All causes}
    year: 2020
    drop: ["*total*", Due to other causes*]
  areas: ${COVIDST_DATA}/england_deaths/areas.gpkg
  period: month
  exclude: [W*]               # Wales
  strata:
    population: ${COVIDST_DATA}/england_deaths/population_by_age.csv
    rates: ${COVIDST_DATA}/england_deaths/reference_rates.csv
model:
  space: bym2
  time: rw1
