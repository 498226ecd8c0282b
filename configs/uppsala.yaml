# The weekly forecasts of test positivity by van Zoest et al. (2022), for 50 areas of Uppsala County.
# COVIDST_DATA names the folder that holds positivity/.
title: Test positivity in Uppsala County, November 2020 to July 2021
data:
  counts: ${COVIDST_DATA}/positivity/counts.csv
  areas: ${COVIDST_DATA}/positivity/areas.gpkg
  covariates: ["${COVIDST_DATA}/positivity/areas.csv"]
  columns: {trials: tests}
forecast:
  target: positivity
  first: 2020-11-16
  horizons: [1]
  # The paper's 23.
  features:
    - positivity
    - neighbour_positivity
    - top10
    - tests_per_100k
    - cases_per_100k
    - cases_per_100k_2w
    - calls_1177
    - calls_112
    - dose1_per_100k_lag3
    - dose2_per_100k_lag3
    - mobility_workplaces
    - mobility_retail
    - mobility_residential
    - sweden_cases_per_100k_2w
    - sweden_icu_admissions
    - population
    - adult_population
    - pop_density
    - mean_age
    - pct_foreign_born
    - pct_women
    - ndi
    - mean_distance_to_neighbours_km
  forecasters: [naive, arima, random_forest, boosting, bayes, gaussian_bym, ensemble]
  features_of:
    # The neighbours' mean and the top-ten flag are part of that model.
    gaussian_bym: [tests_per_100k, calls_112, pop_density, mobility_workplaces]
