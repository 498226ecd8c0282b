# The whole study of Adin et al. (2022): five spatial models, with and without restricted regression,
# without clusters and with DBSC clusters of orders 1 to 8. Held-out counts decide the rank.
# COVIDST_DATA names the folder that holds england_deaths/.
title: COVID-19 deaths in England, with and without risk clusters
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
  # The paper's priors. Its sds are uniform without a bound; none of them comes near this one.
  prior: {uniform_sd: [0, 100], space_phi: uniform, cluster_phi: uniform}
grid:
  space: [none, icar, leroux, bym, bym2]
  dbsc_order: [none, 1, 2, 3, 4, 5, 6, 7, 8]
  restricted: [false, true]
analyses:
  - risk_classes
  - overlapping_risk:
      cells: [{space: bym2, dbsc_order: none}, {space: bym2, dbsc_order: 1}]
  - risk_by_group:
      by: [urban_rural, region]
      cells: [{space: bym2, dbsc_order: none}, {space: bym2, dbsc_order: 1}]
  - class_differences:
      cells: [{space: bym2, dbsc_order: none}, {space: bym2, dbsc_order: 1}]
