# CamE as published for DRKG-MM (Xu et al., ICDE 2023, section V-B). Needs a GPU to be practical.
# The paper gives no settings for CompGCN, and its text encoder is not this library's default.
model: came
epochs: 500
text:
  spelling_width: 0
votes:
  shortlist: 0
molecule:  # the published GIN's shape; set `gin: published` for its weights
  gin_width: 300
  gin_layers: 5
  fingerprint_bits: 0
structure:
  composition: correlate
  steps: 5000
  learning_rate: 0.001
came:
  decoder: convolution
  width: 500
  fusion_width: 200
  heads: 2
  temperature: 1.0
  interval: 5.0
  threshold: -0.5
  filters: 128
  filter_size: 9
  input_dropout: 0.2
  channel_dropout: 0.5
  output_dropout: 0.5
  residual: false
  candidate_features: false
  decoder_rate: 1.0
training:
  optimiser: adam
  loss: binary
  negatives: 0
  label_smoothing: 0.0
  answer_weighting: 0.0
  batch_size: 300
  learning_rate: 0.001
  learning_rate_decay: 0.0
  validate_every: 1
  patience: 0
  select_by: hits@10
