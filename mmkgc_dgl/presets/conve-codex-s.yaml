model: conve
epochs: 120
embedding: {dropout: 0.1}
conve: {output_dropout: 0.2}
training: {label_smoothing: 0.1, learning_rate_decay: 0.015, patience: 6}
