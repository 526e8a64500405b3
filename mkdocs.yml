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
  - installing.md
  - ideas.md
  - Jobs:
      - hospital-review.md
      - ab-test.md
      - classifier-audit.md
      - ranking.md
      - loss-curve.md
      - monitoring.md
  - On tables:
      - tables.md
      - standing-out.md
      - case-mix.md
      - published-counts.md
      - experiments.md
      - leaderboard.md
      - metrics.md
      - slices.md
      - shares.md
      - losses.md
      - monitor-method.md
      - monitor-state.md
  - In and out:
      - command.md
      - files.md
      - databases.md
      - spark.md
      - reports.md
      - pictures.md
  - On numbers and arrays:
      - intervals.md
      - distributions.md
      - learning.md
      - comparing.md
      - planning.md
      - dirichlet.md
      - pipelines.md
      - coming-from.md
  - Reference:
      - reference/tables.md
      - reference/arrays.md
      - reference/distributions.md
      - reference/extras.md
  - How far to trust it:
      - limits.md
      - accuracy.md
      - speed.md
      - internals.md
