# Each model's defaults, where they differ from config.py's. They were chosen on the valid parts of
# small graphs.
came:
  epochs: 32
  text: {spelling_width: 1024}
  votes: {shortlist: 128}
  training:
    optimiser: adagrad
    batch_size: auto
    learning_rate: 0.06
    learning_rate_decay: 0.03
    validate_every: 4
    patience: 2
transe:
  epochs: 100
  embedding: {width: 256, spread: 0.001, norm: 2}
  training: &adagrad
    optimiser: adagrad
    learning_rate: 0.05
    learning_rate_decay: 0.0
    label_smoothing: 0.0
    validate_every: 4
    patience: 4
distmult: &bilinear
  epochs: 40
  embedding: {width: 512, spread: 0.001, n3: auto}
  training: {<<: *adagrad, learning_rate: 0.15, learning_rate_decay: 0.03, label_smoothing: 0.3}
complex: *bilinear
conve:
  epochs: 80
  embedding: {width: 200, spread: 0.01, dropout: 0.2}
  conve: {output_dropout: 0.5}
  training: &adam
    learning_rate: 0.02
    learning_rate_decay: 0.03
    label_smoothing: 0.3
    validate_every: 4
    patience: 4
compgcn:
  epochs: 80
  embedding: {width: 200, dropout: 0.3}
  training: {<<: *adam, learning_rate: 0.01}
rotate:
  epochs: 60
  embedding: {width: 256, spread: 0.001, norm: 2}
  training: {<<: *adagrad, learning_rate: 0.1, label_smoothing: 0.1}
a-rotate:
  epochs: 120
  embedding: {width: 256, spread: 0.001, norm: 2}
  training:
    <<: *adam
    loss: adversarial
    negatives: 1024
    margin: 7.0
    answer_weighting: 0.75
    learning_rate_decay: 0.015
    patience: 6
duale: *bilinear
pairre:
  epochs: 60
  embedding: {width: 256, spread: 0.01}
  training: {<<: *adam, learning_rate: 0.003}
ikrl: &summed
  epochs: 80
  embedding: {width: 64, spread: 0.001}
  training: {<<: *adam, learning_rate: 0.0007, label_smoothing: 0.05}
mtakgr: *summed
transae:
  epochs: 60
  embedding: {width: 256, spread: 0.001, norm: 2}
  training: {<<: *adam, learning_rate: 0.005, label_smoothing: 0.0}
rsme: *bilinear
