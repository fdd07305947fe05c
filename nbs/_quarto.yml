project:
  type: website

format:
  html:
    theme: cosmo
    toc: true

website:
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - index.ipynb
      - section: Studies
        contents: studies/*.ipynb
      - section: Findings
        contents: findings/*.ipynb
      - section: Manual
        contents: manual/*.ipynb
      - section: Cohorts
        contents: 02_cohorts
      - section: The mixed model
        contents: 03_mixed
      - section: The screening rule
        contents: 04_screening
      - section: Risk within a horizon
        contents: 05_risk
      - section: Feature selection
        contents: 06_selection
      - section: Subtypes
        contents: 07_subtypes
      - section: Follow-up
        contents: 08_follow_up
      - section: Runs and sweeps
        contents: 09_runs
      - section: Parts of the studies
        contents: studies/support
      - section: Shared parts
        contents: 01_common
      - section: Benchmark protocols
        contents: benchmarks/*.ipynb

metadata-files: [nbdev.yml]
