model: complex
epochs: 24
embedding: {width: 512, n3: 0.05}
training:
  batch_size: 512
  learning_rate: 0.1
  learning_rate_decay: 0.05
  label_smoothing: 0.1
  validate_every: 2
