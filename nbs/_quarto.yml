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
        contents:
          - 02_screening/40_study.ipynb
          - 03_subtypes/40_study.ipynb
          - findings.ipynb
          - chance.ipynb
      - section: Manual
        contents: manual/*.ipynb
      - section: Cohorts
        contents: 01_cohorts/*.ipynb
      - section: Screening
        contents: 02_screening/[0-3]*.ipynb
      - section: Subtypes
        contents: 03_subtypes/[0-3]*.ipynb
      - section: Runs
        contents: 04_runs/*.ipynb
      - section: Shared parts
        contents: 00_common/*.ipynb
      - section: Benchmark protocols
        contents: benchmarks/*.ipynb

metadata-files: [nbdev.yml]
