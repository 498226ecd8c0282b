# The spatial models of Adin et al. (2022) for COVID-19 deaths in England's 6,791 small areas.
# COVIDST_DATA names the folder that holds england_deaths/.
title: COVID-19 deaths in England, March to July 2020
data:
  counts: ${COVIDST_DATA}/england_deaths/areas.csv
  areas: ${COVIDST_DATA}/england_deaths/areas.gpkg
labels:
  isol: ethnic isolation
  hdd: health deprivation
  airq: poor air
  pct_85plus_of_65plus: over-85s as a per cent of over-65s
model:
  covariates: [isol, hdd, airq, pct_85plus_of_65plus]
grid:
  space: [none, iid, icar, leroux, bym, bym2]
analyses: [risk_classes]
