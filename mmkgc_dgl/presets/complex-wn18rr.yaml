model: complex
epochs: 16
embedding: {width: 256, n3: 0.1}
training:
  batch_size: 512
  learning_rate: 0.2
  learning_rate_decay: 0.0
  label_smoothing: 0.1
  validate_every: 2
