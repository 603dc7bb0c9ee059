# The hooks use the project's own lint environment, so they match CI.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import contracts
        entry: make lint
        language: system
        types_or: [python, toml]
        pass_filenames: false
