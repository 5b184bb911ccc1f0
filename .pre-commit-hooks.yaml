- id: schemary-check
  name: schemas stay compatible
  description: Refuse a change to a schema that would break a consumer of its committed version.
  language: python
  entry: schemary check --against HEAD
  files: (?i)\.(avsc|avdl|proto|graphqls?|schema\.json)$
  require_serial: true
