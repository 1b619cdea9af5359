site_name: tabatlas
site_description: A table and a target in; a validated predictor and a map of every category out.
use_directory_urls: false  # So that the built pages can be opened straight from the disk.

theme:
  name: material
  font: false  # Web fonts would be fetched from another site.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - toc.follow
  palette:
    primary: blue grey
extra_css:
  - assets/manual.css

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: google
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_symbol_type_heading: true
            filters:
              - "!^_"
              # These serve the library itself, and mean nothing to its users.
              - "!^(bounds|build|chosen|from_state|outputs|quantiles|restore|restore_shared|state|saved_as)$"

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How it works: how-it-works.md
  - How to:
      - Read a file and correct column kinds: how-to/read-a-file.md
      - Use the command line: how-to/command-line.md
      - Choose the validation: how-to/validation.md
      - Trade time for accuracy: how-to/time-and-accuracy.md
      - Choose learners and their settings: how-to/learners.md
      - Predict classes and probabilities: how-to/classes.md
      - Get prediction intervals: how-to/intervals.md
      - Find which columns matter: how-to/importance-and-report.md
      - Find similar categories: how-to/category-maps.md
      - Use the in-context model alone: how-to/in-context.md
      - Use other makers' foundation models: how-to/foundation-models.md
      - Score large files and use a cluster: how-to/large-files.md
      - Save and share a model: how-to/save-and-share.md
      - Explore in the browser: how-to/explorer.md
  - Reference:
      - Python API: reference/api.md
      - Commands and extras: reference/commands.md
      - Files and cells: reference/files.md
      - Column kinds: reference/columns.md
      - Splits and metrics: reference/validation.md
      - Checks on the target and on new rows: reference/checks.md
      - Learners: reference/learners.md
      - The in-context model: reference/in-context.md
      - Foundation model adapters: reference/adapters.md
      - The model file: model-file.md
      - Limits and faults: reference/limits.md
      - Glossary: reference/glossary.md
  - Measurements:
      - Error and time: benchmarks.md
      - The in-context model: measurements/in-context.md
      - Large tables: measurements/large-tables.md
      - Encodings compared: measurements/encodings.md
      - The explorer: measurements/explorer.md
  - Development:
      - Architecture: architecture.md
      - Pretraining: pretraining.md
