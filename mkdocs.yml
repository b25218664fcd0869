# The manual. `make docs` builds it, and docs/developing.md says how it is put together.
site_name: truenear
site_description: Exact similarity search and identity matching over embeddings
site_dir: build/site
use_directory_urls: false

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/

nav:
  - Start:
      - index.md
      - start.md
      - installing.md
  - Guides:
      - guides/semantic-search.md
      - guides/identities.md
      - guides/deduplication.md
      - guides/c-and-cpp.md
  - How to:
      - metadata.md
      - files.md
      - formats.md
      - tuning.md
      - large-collections.md
      - integrations.md
      - faiss.md
      - clusters.md
      - backends.md
      - modules.md
  - Reference:
      - python.md
      - python-results.md
      - python-integrations.md
      - command-line.md
      - c-and-cpp.md
      - identities.md
      - environment.md
      - performance.md
      - changelog.md
  - Internals:
      - architecture.md
      - exactness.md
      - file-format.md
      - plugins.md
      - developing.md

theme:
  name: material
  font: false  # The site loads nothing from other hosts.
  icon:
    logo: material/target
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
  features:
    - content.code.copy
    - navigation.footer
    - navigation.tabs
    - search.highlight

extra_css: [style.css]

hooks:
  - scripts/manual/commands.py
  - scripts/manual/docstrings.py
  - scripts/manual/repository.py

markdown_extensions:
  - toc:
      permalink: true
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - pymdownx.snippets:
      base_path: !relative $config_dir
      check_paths: true
      dedent_subsections: true

plugins:
  - search:
      separator: '[\s\-.,:()]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_labels: false
            separate_signature: true
            show_signature_annotations: true
            signature_crossrefs: true
            inherited_members: true
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            line_length: 96
