site_name: outof
site_description: Turn k out of n into a rate with honest uncertainty, for one group or ten million.
strict: true
# So that the pages also open straight from the disk.
use_directory_urls: false
watch: [src]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  # Code is coloured when the site is built, so that a page loads nothing from the web.
  highlightjs: false
  navigation_depth: 2
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
      pygments_style: xcode
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false, warn_missing_types: false}
            docstring_section_style: list
            extensions: [scripts/runtime_docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false

nav:
  - Start here: index.md
  - Installing: installing.md
  - The ideas in pictures: ideas.md
  - Worked examples:
      - Hospital review: hospital-review.md
      - Monitoring: monitoring.md
      - A/B test: ab-test.md
      - Model evaluation: classifier-audit.md
      - Ranking by ratings: ranking.md
      - Loss curve: loss-curve.md
  - Analysing tables:
      - Rates by group: tables.md
      - Outliers and ranks: standing-out.md
      - Case mix and standardisation: case-mix.md
      - Suppressed counts: published-counts.md
      - Experiments: experiments.md
      - Leaderboards: leaderboard.md
      - Classifier metrics: metrics.md
      - Error slices: slices.md
      - Shares and ratings: shares.md
      - Losses: losses.md
      - How monitoring works: monitor-method.md
  - Input and output:
      - Command line: command.md
      - Files: files.md
      - Messy data: cleaning.md
      - Databases: databases.md
      - Spark: spark.md
      - Reports: reports.md
      - Charts: pictures.md
      - Notebooks and pipelines: pipelines.md
  - Numbers and arrays:
      - Confidence intervals: intervals.md
      - Distributions: distributions.md
      - Empirical Bayes: learning.md
      - Comparing rates: comparing.md
      - Sample size: planning.md
      - Dirichlet and naive Bayes: dirichlet.md
      - From SciPy, statsmodels and R: coming-from.md
  - Reference:
      - reference/tables.md
      - reference/arrays.md
      - reference/distributions.md
      - reference/extras.md
      - The state file of monitor: monitor-state.md
  - How far to trust it:
      - Assumptions and limits: limits.md
      - Accuracy: accuracy.md
      - Speed: speed.md
      - Start-up and threads: compiling.md
      - Internals: internals.md
