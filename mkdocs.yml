site_name: markovexact
site_description: Exact analysis of finite Markov chains
strict: true
use_directory_urls: false # so that the built site opens from a folder
exclude_docs: tools/
hooks: [docs/tools/reference.py]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # it would need the network; Pygments colours the code instead

markdown_extensions:
  - codehilite: { noclasses: true, guess_lang: false }
  - toc: { permalink: true }

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - Check your sampler: check-your-sampler.md
      - Derive closed forms: exact.md
      - Teach: teaching.md
  - Gallery: gallery.md
  - Topics:
      - Guide: guide.md
      - Samplers: samplers.md
      - Checks: checks.md
      - Models: models.md
      - Theory: theory.md
      - Further analyses: analyses.md
      - Large chains: large-chains.md
      - Files: formats.md
      - PRISM and Storm: prism.md
      - Across machines: distributed.md
      - Coming from other tools: coming-from.md
  - Reference: reference.md
  - About:
      - Accuracy: accuracy.md
      - Performance: performance.md
      - Architecture: architecture.md
      - Changelog: changelog.md
