model: complex
epochs: 12
embedding: {width: 400, n3: 0.05, relation_prediction: 0.25}
training:
  batch_size: 512
  learning_rate: 0.15
  learning_rate_decay: 0.1
  label_smoothing: 0.1
  validate_every: 2
