# The table and shapefile of van Zoest et al. (2022), who publish rates and no counts.
# COVIDST_DATA names the folder that holds positivity/.
title: Test positivity in Uppsala County, from the authors' table
data:
  counts:
    path: ${COVIDST_DATA}/positivity/raw/prediction_ServicePoints_Vacc_incl_26_2021_4Aug.csv
    area: Service_Point_name
    year: 2020                # the numbers run on, so 54 is the first week of 2021
    week_system: iso
    drop: ["*_nextweek"]      # they hold the future
    derive:
      count: round(cases_per_capita_1w5 * adult_pop / 100000)
      trials: round(test_per_capita_1w5 * adult_pop / 100000)
      mean_age: medelålder
  areas: {path: "${COVIDST_DATA}/positivity/raw/ServicePoints_shape.shp", area: srvcPn_}
model:
  likelihood: binomial
  covariates: [mean_age, NDI]
  space: bym2
  time: rw1
