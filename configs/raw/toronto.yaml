# Toronto's line list of cases and its census profile, as the city published them.
# COVIDST_DATA names the folder that holds toronto/.
title: Sporadic COVID-19 cases in Toronto, from the line list
data:
  counts:
    path: ${COVIDST_DATA}/toronto/raw/COVID19 cases.csv
    line_list: true
    area: Neighbourhood Name
    match: name
    week: Episode Date
    date_format: "%m/%d/%Y"
    where: {Outbreak Associated: Sporadic}
  areas: ${COVIDST_DATA}/toronto/areas.gpkg
  covariates:
    - path: ${COVIDST_DATA}/toronto/raw/COVID19 cases.csv
      line_list: true
      values: count_all
      area: Neighbourhood Name
      match: name
      week: Episode Date
      date_format: "%m/%d/%Y"
    - path: ${COVIDST_DATA}/toronto/raw/neighbourhood-profiles-2016-csv.csv
      wide: areas
      match: name
      decimal: "."
      names: _id
      values:
        population: 3
        pop_density: 8
        pct_low_income: 1131
        immigration_total: 1151
        immigrants: 1153
        aged_25_to_64: 1715
        graduates: 1725
      derive:
        pct_immigrants: 100 * immigrants / immigration_total
        pct_higher_education: 100 * graduates / aged_25_to_64
  week_starts: sunday
  weeks: [2020-01-19, 2020-09-20]
  aliases:
    Briar Hill - Belgravia: Briar Hill-Belgravia
    Danforth-East York: Danforth East York
    Weston-Pellam Park: Weston-Pelham Park
  exclude: [""]               # cases with no neighbourhood
model:
  covariates: [pct_higher_education, pct_immigrants]
  space: bym2
  time: rw1
