model: conve
epochs: 120
embedding: {spread: 0.05, dropout: 0.1}
conve: {output_dropout: 0.2}
training: {learning_rate: 0.01, label_smoothing: 0.1, learning_rate_decay: 0.015, patience: 6}
