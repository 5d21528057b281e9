output_dir: pool
sources:
  own: {path: pool.jsonl}
  generated: {generate: {count: 2, max_formulas: 1, form: choice}}
audit: {against: exam.jsonl, embedders: []}
split.validation: 2
